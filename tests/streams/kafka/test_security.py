"""TLS, SASL and the ACLs of docs/operations.md, on a broker that enforces them."""

import pytest
import trustme

from memstream import Memory, Settings
from memstream.core.errors import ConfigurationError, Unavailable
from tests.support.cluster import cluster_settings, in_process_cluster, in_process_worker
from tests.support.kafka import USERS
from tests.support.turns import turn

pytestmark = pytest.mark.kafka


def sasl(broker, user, **more):
    link = {
        "bootstrap_servers": broker.sasl_servers,
        "security_protocol": "SASL_SSL",
        "ssl_ca_file": broker.ca_file,
    }
    return link | {"sasl_username": user, "sasl_password": USERS[user]} | more


def mutual_tls(broker, **more):
    link = {
        "bootstrap_servers": broker.tls_servers,
        "security_protocol": "SSL",
        "ssl_ca_file": broker.ca_file,
    }
    return link | {"ssl_cert_file": broker.client_pem} | more


def remembers(memory):
    memory.add("ana", [turn("I live in Porto.", id="m1")])
    memory.flush("ana")
    found = memory.recall("ana", "Where does Ana live?").evidence
    return found[0].turn_id == "m1" and memory.forget("ana", everything=True).done


def test_a_worker_on_mutual_tls_serves_a_client_on_scram(kafka_broker):
    with in_process_cluster(kafka_broker, kafka=mutual_tls(kafka_broker)) as settings:
        prefix = settings["kafka"]["topic_prefix"]
        scram = sasl(kafka_broker, "admin", sasl_mechanism="SCRAM-SHA-512", topic_prefix=prefix)
        with Memory.connect(kafka=scram) as memory:
            assert remembers(memory)


def test_the_documented_acls_are_enough_and_keep_a_client_to_its_own_replies(kafka_broker, tmp_path):
    settings = cluster_settings(kafka_broker, data=tmp_path, kafka=sasl(kafka_broker, "worker"))
    prefix = settings["kafka"]["topic_prefix"]

    def allow(user, operations, *resources):
        granted = [part for operation in operations for part in ("--operation", operation)]
        kafka_broker.acls("--add", "--allow-principal", f"User:{user}", *granted, *resources)

    prefixed = ["--resource-pattern-type", "prefixed"]
    allow("worker", ["Create", "Read", "Write", "DescribeConfigs"], "--topic", prefix, *prefixed)
    allow("worker", ["Read"], "--group", prefix, *prefixed)
    allow("shop", ["Write"], "--topic", f"{prefix}turns", "--topic", f"{prefix}queries")
    allow("shop", ["Create", "Read"], "--topic", f"{prefix}replies.shop")
    shop = sasl(kafka_broker, "shop", topic_prefix=prefix)
    with in_process_worker(settings):
        with Memory.connect(kafka=shop | {"client_name": "shop"}) as memory:
            assert remembers(memory)
        with (
            Memory.connect(kafka=shop | {"client_name": "bank"}) as memory,
            pytest.raises(ConfigurationError, match=r"replies\.bank.*[Aa]uthorization"),
        ):
            memory.status()


def test_a_wrong_password_or_certificate_is_refused_without_showing_the_password(kafka_broker, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    for kafka in (
        sasl(kafka_broker, "admin", sasl_password="not-the-secret"),
        sasl(kafka_broker, "admin", ssl_ca_file=tmp_path / "other.pem"),
        mutual_tls(kafka_broker, ssl_cert_file=None),
    ):
        with pytest.raises(Unavailable, match="certificates and password") as refusal:
            Memory.connect(kafka=kafka)
        assert "secret" not in str(refusal.value)
    with pytest.raises(ConfigurationError, match=r"absent\.pem"):
        Memory.connect(kafka=mutual_tls(kafka_broker, ssl_ca_file=tmp_path / "absent.pem"))


@pytest.mark.parametrize("kafka", [{"sasl_username": "a", "sasl_password": "b"}, {"ssl_ca_file": "ca.pem"}])
def test_credentials_that_the_protocol_would_ignore_are_refused(kafka):
    with pytest.raises(ConfigurationError, match="need security_protocol"):
        Settings.load(kafka=kafka)
