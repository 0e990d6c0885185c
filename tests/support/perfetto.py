"""Asks the real Perfetto trace processor."""

import shutil

from support.build import SOURCE, lacking
from support.jobs import run

PROBLEMS = """
select name from stats where value > 0 and (severity in ('error', 'data_loss')
  or name in ('flow_end_without_start', 'flow_step_without_start', 'flow_no_enclosing_slice'))
union all select 'unclosed or unnamed slice' from slice where dur < 0 or ts < 0 or name is null
union all select 'overlap' from slice c join slice p on p.id = c.parent_id
  where c.ts + c.dur > p.ts + p.dur + 1
union all select 'backward flow' from flow
  join slice o on o.id = slice_out join slice i on i.id = slice_in where i.ts < o.ts
"""


def query(path, *statements):
    """One list of rows per statement. Also insists that Perfetto found nothing wrong."""
    if not shutil.which("node") or not shutil.which("micromamba"):
        lacking("Node.js and micromamba, to run Perfetto")
    tool = SOURCE / "tests" / "support" / "perfetto-sql"
    output = run([tool, path, PROBLEMS, *statements], timeout=600).stdout
    problems, *results = (
        [line.split("\t") for line in table.splitlines()[1:]] for table in output.split("\n\n")
    )
    assert problems == []
    return results
