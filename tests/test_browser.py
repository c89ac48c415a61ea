"""A student's notebook in JupyterLab, in a real browser."""

import json
import secrets
import shutil
import subprocess
import sys

import pytest
from helpers import ENVIRONMENT, cpbcf, wait_for

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")


@pytest.fixture
def lab(tmp_path):
    cpbcf("init", "course", "--student", cwd=tmp_path)
    token, private = secrets.token_hex(), {"JUPYTER_RUNTIME_DIR": "run", "JUPYTER_CONFIG_DIR": "config"}
    environment = ENVIRONMENT | {name: str(tmp_path / folder) for name, folder in private.items()}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser", "--LabApp.news_url=None"]
    options += [
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    server = subprocess.Popen(command, cwd=tmp_path / "course", env=environment | {"JUPYTER_TOKEN": token})
    try:
        record = wait_for(lambda: next((p for p in tmp_path.glob("run/jpserver-*.json") if p.stat().st_size), None), 90)
        yield f"{json.loads(record.read_bytes())['url']}lab/tree/03_ibcf_baseline.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(60)


def test_run_all_then_move_a_slider(lab):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=BROWSER).new_page(viewport={"width": 1300, "height": 9000})
        page.set_default_timeout(180_000)
        page.goto(lab)
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status === 'idle' && {kernel}.connectionStatus === 'connected'")
        page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
        page.get_by_text("Your turn.").wait_for()
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0

        def picture():
            return page.evaluate("""async () => {
                const blob = await (await fetch(document.querySelector('img.widget-image').src)).blob();
                return Array.from(new Uint8Array(await blob.arrayBuffer())).join() }""")

        before, slider = picture(), page.locator(".noUi-handle")
        slider.press("ArrowLeft")
        assert wait_for(lambda: picture() != before, 60)
        slider.press("ArrowRight")
        assert wait_for(lambda: picture() == before, 60)
