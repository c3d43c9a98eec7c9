"""The methods that inspect and edit a fitted discretizer."""


class AnalysisMixin:
    pass
