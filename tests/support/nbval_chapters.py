"""A pytest plugin for the chapters that nbval runs. pyproject.toml loads it."""

import tempfile

import nbval.plugin
from nbval.kernel import RunningKernel

ready = set()


class KernelInEmptyFolder(RunningKernel):
    """A chapter neither sees the files beside it nor leaves its own there."""

    def __init__(self, kernel_name, cwd=None, **options):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        super().__init__(kernel_name, cwd=self.folder.name, **options)

    def stop(self):
        super().stop()
        self.folder.cleanup()


def pytest_configure():
    nbval.plugin.RunningKernel = KernelInEmptyFolder  # nbval has no option for this


def pytest_runtest_setup(item):
    """Skip the cells of a chapter whose library or model cannot be had."""
    if item.path.suffix == ".ipynb" and item.path not in ready:
        from chat_model import needs_for_chapter

        needs_for_chapter(item.path.name)
        ready.add(item.path)
