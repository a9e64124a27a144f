"""The five methods as scikit-learn classifiers. Only training imports this package."""
