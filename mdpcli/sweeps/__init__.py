"""Many runs of one problem: over a grid of settings, or in search of policy switches."""
