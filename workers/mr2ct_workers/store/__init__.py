"""Where jobs are kept: tables, migrations, leases and job folders."""
