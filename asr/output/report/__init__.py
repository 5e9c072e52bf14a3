"""One self-contained HTML page for checking results by ear, least reliable first."""

from asr.output.report.writing import write_report

__all__ = ["write_report"]
