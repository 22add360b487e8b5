"""The settings of docs/deployment.md, in real processes. The test plays the proxy."""

import json
import signal

import pytest

from tests.support.site import Site, family, signal_all, until

PUBLIC = "https://ops.example.com"


@pytest.fixture
def site(tmp_path, migrated):
    settings = {"OPSCONSOLE_PROXIES": "1", "OPSCONSOLE_LOG_FORMAT": "json"}
    with Site(tmp_path, like=migrated, OPSCONSOLE_URL=PUBLIC, **settings) as site:
        yield site


@pytest.mark.once(on="sqlite")
def test_the_deployment_check_is_clean(site):
    del site.environment["OPSCONSOLE_PROXIES"]
    done = site.manage("check", "--deploy", "--fail-level", "WARNING")
    assert (done.stdout, done.stderr) == ("System check identified no issues (1 silenced).\n", "")


@pytest.mark.once(on="sqlite")
def test_behind_https_with_json_logs(site):
    process = site.up()  # which waits on a plain /readyz
    assert site.http.get("/healthz").status_code == 200
    assert site.http.get("/admin/login/").headers["Location"] == f"{PUBLIC}/admin/login/"
    site.http.headers["X-Forwarded-Proto"] = "https"
    login = site.http.get("/admin/login/")
    assert "max-age=31536000" in login.headers["Strict-Transport-Security"]
    assert "Secure" in login.headers["Set-Cookie"]
    assert "opsconsole_workers 1.0" in site.http.get("/metrics").text

    def logged():
        # Standard output, which is for the person who typed `up`, shares the file.
        told = ("Sign in as", "opsconsole is at", "Ctrl-C")
        lines = site.log.split("\n")[:-1]
        return {json.loads(line)["logger"] for line in lines if not line.startswith(told)}

    assert site.http.get("/healthz", headers={"Host": "wrong.example.com"}).status_code == 400
    _, cluster, web, *_ = family(process.pid)
    signal_all([family(web)[-1], family(cluster)[-1]], signal.SIGKILL)
    until(lambda: {"gunicorn.error", "django-q"} <= logged())
    signal_all([cluster], signal.SIGKILL)
    until(lambda: "orchestration.core.worker.django_q.cluster" in logged())
    assert "django.security.DisallowedHost" in logged()
    assert site.http.headers["Authorization"].split()[1] not in site.log
