"""The cluster deployment: clients and workers on Apache Kafka."""
