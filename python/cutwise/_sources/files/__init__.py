"""Reads CSV, Parquet, ARFF and Excel files. Only `options` can be imported without pyarrow."""
