"""Runs `rankweave query`."""

import json

from support.jobs import rankweave


def query(*arguments):
    return json.loads(rankweave("query", *arguments, "--json").stdout)


def table(columns, *arguments):
    """A tuple of these columns for each row."""
    return [tuple(row[column] for column in columns.split()) for row in query(*arguments)]
