"""What every method is built on: the estimator, its pictures, folds, metrics and calibration."""
