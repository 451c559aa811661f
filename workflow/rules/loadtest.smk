# Like generate.smk, this is all that a compute node sees of a load test.
from evalmake.system.layout import load_marker


use rule generate as loadtest with:
    output:
        marker=load_marker("{plan}", "{shard}"),
    params:
        command=LOADTEST,


# It takes every local core, so that no other job of this run disturbs the server.
use rule ask_server as loadtest_server with:
    output:
        marker=load_marker("{plan}", "{shard}"),
    threads: lambda w: workflow.resource_settings.local_cores or machine(workflow).cores
    params:
        command=LOADTEST,
