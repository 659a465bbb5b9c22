"""Tests logging in to a secured broker, being refused by it, and running on the documented ACLs alone."""

import socket
import ssl
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pexpect
import pytest
import trustme

from sentally.errors import BadSettings, NoBroker, NoPermission
from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import open_admin, open_consumer, open_producer
from sentally.kafka.topics import create_outputs
from sentally.settings import Kafka
from support.acls import EXACTLY_ONCE, documented, new_user, renamed
from support.secured import KEY_PASSWORD, PASSWORD, TRUSTED, secured_broker
from support.server import serving
from support.worker import Deployment, environment, eventually, merged

DEBUG = {"level": "debug"}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with secured_broker(tmp_path_factory.mktemp("secured")) as secured:
        with open_admin(Kafka(**secured.password("PLAIN"), connect_timeout_seconds=30)):  # a first handshake is slow
            pass
        yield secured


@pytest.fixture
def deployment(secured, tmp_path):
    """Yields a deployment whose topics exist already, and whose own clients may do anything."""
    with Deployment(secured.broker.address, tmp_path, audit={"sample_share": 1}) as deployment:
        create_outputs(deployment.cluster, deployment.topics)
        yield deployment


def assert_scores_and_learns(deployment, worker):
    deployment.review({"id": "r1", "text": "wonderful"}, b"not JSON")
    deployment.feedback({"id": "r1", "label": "positive"}, {"id": "r1", "label": "no such label"})
    worker.ready()
    assert deployment.read(deployment.topics.predictions, 1)[0]["label"] == "positive"
    assert deployment.learned()["labels"] == {"negative": 0, "positive": 1}
    deployment.drained(deployment.settings.kafka.group, deployment.topics.reviews)
    assert worker.metric("sentally_dead_letters_total") >= 1
    assert worker.metric("sentally_loop_failures_total") == 0


def assert_keeps_secret(worker, *secrets):
    shown = worker.log() + worker.get("/status")[1] + worker.get("/metrics")[1]
    assert '"logger":"kafka.' in shown  # so the client's own log is part of what is searched
    for secret in secrets:
        assert secret[:8] not in shown
        assert secret[-8:] not in shown


LOGINS = {
    "TLS": lambda it: it.tls(),
    "client certificate": lambda it: it.certificate(),
    "PLAIN": lambda it: it.password("PLAIN"),
    "SCRAM-SHA-256 without TLS": lambda it: it.password("SCRAM-SHA-256", "SASL_PLAINTEXT"),
    "SCRAM-SHA-512 from a file": lambda it: it.sasl(
        "SCRAM-SHA-512", sasl_username=TRUSTED, sasl_password_file=it.file("password", f"{PASSWORD}\r\n".encode())
    ),
}


@pytest.mark.parametrize("login", LOGINS)
def test_a_worker_logs_in_and_shows_no_secret(secured, deployment, login):
    worker = deployment.worker(kafka=LOGINS[login](secured), log=DEBUG)
    assert_scores_and_learns(deployment, worker)
    assert_keeps_secret(worker, PASSWORD, KEY_PASSWORD)


def test_a_worker_with_a_wrong_password_exits_and_does_not_show_it(secured, deployment):
    login = secured.password("PLAIN", password="mistyped-passphrase") | {"connect_timeout_seconds": 2}
    worker = deployment.worker(kafka=login, log=DEBUG)
    assert "the user name or password is wrong" in worker.refusal()
    assert_keeps_secret(worker, "mistyped-passphrase")


def refusal(settings, open_client=open_admin, seconds=1):
    with pytest.raises(NoBroker) as refused, open_client(Kafka(**settings, connect_timeout_seconds=seconds)):
        pass
    return str(refused.value)


MISTAKES = {
    "the user name or password is wrong": lambda it: it.password("SCRAM-SHA-512", password="mistyped"),
    "is wrong or has expired": lambda it: it.token(seconds=-60),
    "does not offer SCRAM-SHA-256": lambda it: it.password("SCRAM-SHA-256"),
    "certificate is not trusted": lambda it: it.tls() | {"tls_ca_file": None},
    "for another host name than '127.0.0.1'": lambda it: it.tls("MISNAMED"),
    "a client certificate": lambda it: it.tls("MUTUAL_TLS"),
    "check kafka.tls_cert_file": lambda it: it.certificate(trustme.CA()),
    "may require TLS": lambda it: it.plain_text("TLS"),
    "requires a SASL login": lambda it: it.plain_text("SASL_PLAINTEXT"),
    "may not use TLS": lambda it: it.tls() | {"bootstrap_servers": it.broker.address},
    "does not use SASL": lambda it: it.password("PLAIN") | it.plain_text("TLS"),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_refusal_names_its_cause(secured, cause):
    assert cause in refusal(MISTAKES[cause](secured))


def test_an_authority_without_the_extensions_that_python_3_13_demands_is_trusted(secured, monkeypatch):
    """Every login here uses such an authority. This one does so under the defaults of 3.13 on any Python."""
    create = ssl.create_default_context

    def strict(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    with (
        pytest.raises(ssl.SSLCertVerificationError, match="key usage"),
        socket.create_connection(("127.0.0.1", secured.ports["TLS"])) as plain,
    ):
        strict(cafile=secured.ca_file).wrap_socket(plain, server_hostname="127.0.0.1")
    monkeypatch.setattr(ssl, "create_default_context", strict)
    with open_cluster(Kafka(**secured.tls())) as cluster:
        assert cluster.count_brokers() == 1


def test_a_broker_that_advertises_a_wrong_address_is_named(secured):
    settings = Kafka(**secured.plain_text("MISADVERTISED"))
    with pytest.raises(NoBroker, match=r"advertised\.listeners"), open_admin(settings) as admin:
        admin.describe_topics(["reviews"])


@pytest.fixture
def port():
    """Yields a loopback port of our own, closed until the test listens on it."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


def address_of(port):
    return {"bootstrap_servers": f"127.0.0.1:{port.getsockname()[1]}"}


@pytest.mark.parametrize("open_client", [open_admin, open_consumer, open_producer])
def test_no_broker_is_named_and_leaves_no_thread_behind(port, open_client):
    before = set(threading.enumerate())
    assert "nothing listens there" in refusal(address_of(port), open_client, seconds=0.2)
    eventually(lambda: set(threading.enumerate()) <= before, 5, "the client's threads end")


def test_a_tls_handshake_that_gets_no_answer_does_not_hang(port):
    port.listen()
    assert "no answer in 0.1 s" in refusal(address_of(port) | {"security_protocol": "SSL"}, open_producer, seconds=0.1)


def test_an_unknown_host_is_named(monkeypatch):
    def no_such_name(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    assert "the host name is unknown" in refusal({"bootstrap_servers": "kafka.invalid:9092"}, seconds=0.2)


UNUSABLE = {
    "tls_key_password is wrong": lambda it: it.certificate() | {"tls_key_password": "mistyped"},
    "tls_ca_file is not a readable PEM": lambda it: it.tls() | {"tls_ca_file": it.file("ca.der", b"\x30\x82")},
    "is not UTF-8": lambda it: it.sasl("OAUTHBEARER", sasl_token_file=it.file("utf-16", "token".encode("utf-16"))),
    r"sentally\[msk\]": lambda it: it.sasl("AWS_MSK_IAM"),
    "needs kafka.security_protocol SASL_SSL": lambda it: it.sasl("AWS_MSK_IAM", "SASL_PLAINTEXT"),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_credentials_that_cannot_work_are_refused_before_connecting(secured, monkeypatch, cause):
    monkeypatch.setitem(sys.modules, "botocore", None)
    with pytest.raises(BadSettings, match=cause), open_admin(Kafka(**UNUSABLE[cause](secured))):
        pass


def login_for(secured, deployment, *who, without=None):
    acls = documented(*who)
    assert without is None or without in acls
    return secured.token(new_user(deployment, acls - {without}))


def test_exactly_once_runs_on_its_acls_with_an_oauth_token(secured, deployment):
    login = login_for(secured, deployment, "`run`", EXACTLY_ONCE)
    worker = deployment.worker(kafka=login | {"delivery": "exactly-once"}, log=DEBUG)
    assert_scores_and_learns(deployment, worker)
    assert_keeps_secret(worker, Path(login["sasl_token_file"]).read_text().split(".")[1])


def test_the_worker_and_each_command_run_on_their_acls(secured, deployment):
    def run(command, *arguments):
        return deployment.cli(*command.split(), *arguments, kafka=login_for(secured, deployment, f"`{command}`"))

    assert_scores_and_learns(deployment, worker := deployment.worker(kafka=login_for(secured, deployment, "`run`")))
    assert worker.log().count("corrections will not reach the apps") == 1
    (deployment.folder / "more.jsonl").write_text('{"text": "dull", "label": "negative"}\n')
    assert "A worker can run" in run("topics")
    assert "1 learned" in run("teach", "more.jsonl")
    assert "more.jsonl" in run("labels stats")
    assert "Exported 2" in run("labels export", "labels.jsonl")
    assert "Wrote" in run("labels snapshot", "snapshot.model")
    assert "1 retracted" in run("labels retract", "r1", "--yes")
    assert "1 retracted" in run("labels revoke", "--labeler", "more.jsonl", "--yes")
    assert "0 refused" in run("labels restore", "labels.jsonl", "--merge")

    deployment.review({"id": "r2", "body": "splendid"})
    deployment.feedback({"id": "r1", "label": "meh"})
    deployment.read(deployment.topics.dead_letters, 4)
    fixed = {"reviews": {"text": "body"}, "feedback": {"label_map": {"meh": "negative"}}}
    deployment.cli("replay", kafka=login_for(secured, deployment, "`replay`"), **fixed)
    assert {it["id"] for it in deployment.read(deployment.topics.predictions)} == {"r1", "r2"}

    assert "rased" in run("labels erase", "another review", "--yes")

    settings = merged(deployment.sections, {"kafka": login_for(secured, deployment, "`label`")})
    with ExitStack() as stack:
        env = environment(settings) | {"TERM": "xterm"}
        screen = pexpect.spawn(sys.executable, ["-m", "sentally", "label"], env=env, encoding="utf-8")
        stack.callback(screen.close, force=True)
        for shown, key in (("wonderful", "2"), ("The queue is empty", "q"), ("1 labelled", "")):
            screen.expect_exact(shown)
            screen.send(key)


def test_the_server_runs_on_its_acls_and_one_more_lets_the_worker_send_corrections(secured, deployment):
    deployment.cli("topics", "--create")
    deployment.worker(kafka=login_for(secured, deployment, "`run`", "`run` with corrections, besides")).ready()
    deployment.review({"id": "r1", "text": "wonderful"})
    with serving(deployment, kafka=login_for(secured, deployment, "`serve`")) as server:
        server.ready().has_review("r1")
        place = eventually(lambda: server.ok("/v1/queue/next", {})["review"])["place"]
        server.ok("/v1/queue/decide", {"place": place, "label": "negative"})
        deployment.learned()
        server.ok("/v1/revoke", {"labeler": "anonymous"})
        assert [it["label"] for it in deployment.read(deployment.topics.corrections, 2)] == ["negative", None]


@pytest.mark.parametrize(
    "missing",
    [
        ("topic", "review-predictions", "WRITE"),
        ("group", "sentally", "READ"),
        ("group", "sentally-labels-learner", "READ"),
        ("transactional id", "sentally-labels-learner", "WRITE"),
        ("transactional id", "sentally-scorer-*", "WRITE"),
    ],
    ids=" ".join,
)
def test_a_worker_that_lacks_an_acl_exits_and_names_it(secured, deployment, missing):
    login = login_for(secured, deployment, "`run`", EXACTLY_ONCE, without=missing)
    message = deployment.worker(kafka=login | {"delivery": "exactly-once"}).refusal()
    resource, name, _ = missing
    assert "no permission" in message
    assert f"the {resource} {renamed(deployment, name).removesuffix('*')}" in message


def test_a_question_about_a_group_that_is_denied_names_it(secured, deployment):
    denied = ("group", "sentally-labels-learner", "DESCRIBE")
    login, group = login_for(secured, deployment, "`teach`", without=denied), deployment.topics.learner_group
    with pytest.raises(NoPermission, match=f"DESCRIBE the group {group};"), open_cluster(Kafka(**login)) as cluster:
        cluster.committed_offsets(group)
