"""The estimators that predict from bins: scorecards, rules, networks and clusters."""
