"""From any file that users have to checked rows. `sheets/` has the table formats, and `layouts/` the exports."""
