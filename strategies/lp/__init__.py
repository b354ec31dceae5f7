"""What the linear programs share: zones, the supply of drivers, the solver, and the planning loop."""
