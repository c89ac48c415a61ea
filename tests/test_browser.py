"""A student's notebooks in JupyterLab, in a real browser."""

import json
import secrets
import shutil
import subprocess
import sys

import pytest
from helpers import ENVIRONMENT, cpbcf, wait_for

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")
PANEL = "window.jupyterapp?.shell.currentWidget"
KERNEL = f"{PANEL}?.sessionContext?.session?.kernel"
WIDGET = "[data-mime-type='application/vnd.jupyter.widget-view+json']"


class Lab:
    def __init__(self, page, folder, address):
        self.page, self.folder, self.address = page, folder, address

    def open(self, name):
        self.page.goto(self.address.format(name))
        self.page.wait_for_function(f"{KERNEL}?.status === 'idle' && {KERNEL}.connectionStatus === 'connected'")

    def do(self, command):
        self.page.evaluate(f"async () => {{ await window.jupyterapp.commands.execute('{command}') }}")

    def replace(self, old, new):
        """Edits the first cell that holds `old`."""
        script = f"""([old, text]) => {{
            const cell = {PANEL}.content.widgets.map(each => each.model.sharedModel).find(c => c.source.includes(old));
            cell.setSource(cell.source.replace(old, text)) }}"""
        self.page.evaluate(script, [old, new])

    def outputs(self):
        cells = self.page.evaluate(f"{PANEL}.model.toJSON().cells")
        return [output for cell in cells for output in cell.get("outputs", [])]

    def close(self):
        self.page.evaluate(f"{PANEL}.context.save()")
        self.page.evaluate(f"{PANEL}.sessionContext.shutdown()")


def start(tmp_path, environment):
    cpbcf("init", "course", "--student", cwd=tmp_path)
    token = secrets.token_hex()
    private = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"]
    environment = environment | {name: str(tmp_path / name) for name in private} | {"JUPYTER_TOKEN": token}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser", "--LabApp.news_url=None"]
    options += [
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    playwright = pytest.importorskip("playwright.sync_api")
    server = subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=tmp_path / "course", env=environment)
    try:
        record = wait_for(lambda: next((p for p in tmp_path.glob("*/jpserver-*.json") if p.stat().st_size), None), 90)
        address = f"{json.loads(record.read_bytes())['url']}lab/tree/{{}}.ipynb?reset&token={token}"
        with playwright.sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=BROWSER).new_page(viewport={"width": 1300, "height": 900})
            page.set_default_timeout(180_000)
            yield Lab(page, tmp_path / "course", address)
    finally:
        server.terminate()
        server.wait(60)
