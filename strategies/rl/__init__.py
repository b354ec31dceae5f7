"""What the learners that use torch share. Only `learner` and `rollout` can be imported without it."""
