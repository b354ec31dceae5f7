"""Many runs: finding strategies, planning, executing, storing and comparing."""
