from support_runs import cli, own_import_path

__all__ = ["cli", "own_import_path"]
