"""`zpr2 annotate` beside an earlier commit's, each with its own model for Chinese, and how it grows with the text.

python benchmarks/zpr2_speed.py TEXT [COMMIT]

TEXT is plain Chinese of at least 200,000 characters. Each run is a new process, and includes loading the model.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import machine, measure

ROOT = Path(__file__).parents[1]
START = "import sys; sys.path[:0] = ['.', 'neural']; from zpr2.cli import app; app()"
text, commit = Path(sys.argv[1]).read_text("utf-8").replace("[doc]\n", ""), sys.argv[2] if sys.argv[2:] else "2224f6c"

print(machine())
with tempfile.TemporaryDirectory() as name:
    old, story = Path(name, commit), Path(name, "story.txt")
    subprocess.run(["git", "archive", "--output", f"{old}.zip", commit], cwd=ROOT, check=True)
    shutil.unpack_archive(f"{old}.zip", old)
    for source, size in ((ROOT, 200), (old, 20_000), (ROOT, 20_000), (ROOT, 200_000)):
        story.write_text(text[:size], "utf-8")
        run = measure("-c", START, "annotate", source / "models/zh/zpr2_zh", story, cwd=source)
        version = commit if source == old else "now"
        print(f"{version}, {len(text[:size]):,} characters: {run.seconds:.1f} s, {run.gigabytes:.2f} GB", flush=True)
