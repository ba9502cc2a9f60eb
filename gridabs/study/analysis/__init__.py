"""From a store to tables, charts and the report. It needs the `study` extra."""
