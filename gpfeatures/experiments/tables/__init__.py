"""Tables: reading them, fitting them, and the scikit-learn estimators."""
