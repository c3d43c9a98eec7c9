"""A Spark session on this machine alone."""

import socket
import sys
import warnings
from contextlib import contextmanager

import pytest
from pyspark.sql import SparkSession

# The import warns of pandas' version. As an error, that would leave PySpark half imported.
with warnings.catch_warnings(action="ignore", category=FutureWarning):
    from pyspark.sql.connect.session import SparkSession as RemoteSession


def start(folder, master, extra_settings):
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.local.dir": str(folder / "local"),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        return (
            SparkSession.builder.master(master).config(map=settings | extra_settings).getOrCreate()
        )


@contextmanager
def connected(folder, settings):
    """A client of a Spark Connect server on loopback."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    serving = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    server = start(folder, "local[1]", serving | settings)
    try:
        with pytest.MonkeyPatch.context() as patch:
            # It makes pyspark.sql.functions build the columns of Spark Connect.
            patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
            client = RemoteSession(f"sc://127.0.0.1:{port}")
            yield client
            client.stop()
    finally:
        server.stop()
