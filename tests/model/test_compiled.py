import subprocess
import sys

LOOP = """
from sentally_model.compiled import kernel
from shop.batches.layout import SIZE

@kernel
def size():
    return SIZE

print(size())
"""


def test_a_cached_loop_is_compiled_again_when_a_file_that_it_imports_changes(tmp_path):
    (package := tmp_path / "shop" / "batches").mkdir(parents=True)
    (package / "walker.py").write_text(LOOP)
    (package / "layout.py").write_text("from shop.limits import SIZE")
    for size in ("1", "2"):
        (tmp_path / "shop" / "limits.py").write_text(f"SIZE = {size}")
        command = [sys.executable, "-B", "-c", "import shop.batches.walker"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == size
    assert list(package.glob("__pycache__/*.nbc"))
