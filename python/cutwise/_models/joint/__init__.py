"""The joint model as estimators of classes, amounts and survival times."""
