"""Many runs: planning them, and playing them on workers."""
