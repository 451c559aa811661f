"""A real Slurm of two nodes, on loopback, with pretend GPUs."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress

import psutil

from project import wait_for

NODES, GPUS_A_NODE = ("left", "right"), 2
GPUS = len(NODES) * GPUS_A_NODE
_CLIENTS = ("srun", "sbatch", "squeue", "scontrol", "scancel", "sinfo", "sacct", "sacctmgr")
_CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MinJobAge=3600
KillWait=10
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=DEFAULT CPUs=64 RealMemory=256000 Gres=gpu:a100:{gpus} Feature=fast
NodeName=left NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=right NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=one Nodes=left PriorityTier=1 PreemptMode=OFF
PartitionName=short Nodes=ALL MaxTime=1 PriorityTier=1 PreemptMode=OFF
PartitionName=main Nodes=ALL Default=YES PriorityTier=1 PreemptMode=OFF
PartitionName=cpu Nodes=ALL PriorityTier=1 PreemptMode=OFF
PartitionName=requeue Nodes=ALL PriorityTier=1 PreemptMode=REQUEUE
PartitionName=cancel Nodes=ALL PriorityTier=1 PreemptMode=CANCEL
PartitionName=grace Nodes=ALL PriorityTier=1 PreemptMode=CANCEL GraceTime=30
PartitionName=urgent Nodes=ALL PriorityTier=10 PreemptMode=OFF
"""


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


class Cluster:
    def __init__(self, folder):
        self.folder, self.bin, self._daemons = folder, folder / "bin", []
        for name in ("state", "spool", "spool/left", "spool/right", "dev", "bin"):
            (folder / name).mkdir()
        for number in range(GPUS_A_NODE):  # Slurm wants a device, and takes any.
            (folder / "dev" / f"gpu{number}").symlink_to("/dev/null")
        (folder / "gres.conf").write_text(
            f"Name=gpu Type=a100 File={folder}/dev/gpu[0-{GPUS_A_NODE - 1}]"
        )
        (folder / "munge.key").write_bytes(os.urandom(1024))
        (folder / "munge.key").chmod(0o400)
        host = socket.gethostname().partition(".")[0]
        values = {
            "host": host,
            "ports": _free_ports(),
            "user": getpass.getuser(),
            "gpus": GPUS_A_NODE,
        }
        (folder / "slurm.conf").write_text(_CONFIG.format(folder=folder, **values))
        for name in _CLIENTS:  # Snakemake drops SLURM_CONF inside a job.
            script = f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {program(name)} "$@"\n'
            (self.bin / name).write_text(script)
            (self.bin / name).chmod(0o755)

    def start(self):
        folder = self.folder
        files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        self._start(
            "munged", "-F", "--force", *(f"--{k}={folder}/munge.{v}" for k, v in files.items())
        )
        wait_for((folder / "munge.sock").exists, 30)
        self._start("slurmctld", "-D")
        for node in NODES:
            self._start("slurmd", "-D", "-N", node)
        wait_for(
            lambda: self.ask("sinfo", "-h", "-p", "main", "-o", "%t", check=False) == "idle", 60
        )
        listening = {
            each.laddr.ip
            for daemon in self._daemons
            for each in psutil.Process(daemon.pid).net_connections()
            if each.status == "LISTEN"
        }
        assert all(ip.startswith("127.") for ip in listening), f"Slurm listens on {listening}"

    def stop(self):
        try:
            if jobs := self.jobs():
                self.ask("scancel", *jobs)
                wait_for(lambda: not self.jobs(), 60)
        finally:
            for daemon in reversed(self._daemons):
                daemon.terminate()
                daemon.wait(60)
            self._end_steps()

    def ask(self, name, *arguments, check=True):
        command = [self.bin / name, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def jobs(self, *filters):
        return self.ask("squeue", "-h", "-o", "%i", *filters, check=False).split()

    def lose_node_of(self, job):
        """Kill a node's daemon and a job on it with no warning, as a power cut would."""
        node = self.ask("squeue", "-h", "-j", job, "-o", "%N")
        (daemon,) = (each for each in self._daemons if each.args[-1] == node)
        doomed = {psutil.Process(daemon.pid)}
        for each in psutil.process_iter(["environ"]):
            theirs = each.info["environ"] or {}
            if theirs.get("SLURM_JOB_ID") == job and str(self.bin) in theirs.get("PATH", ""):
                doomed |= {each, *(p for p in each.parents()[:1] if p.name() == "slurmstepd")}
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for each in doomed:
                with suppress(psutil.NoSuchProcess):
                    end(each)
        self.ask("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=lost")
        return node

    def submitted(self):
        """Every job of the generate rule that there has been, as `scontrol` shows it."""
        shown = self.ask("scontrol", "--oneliner", "show", "job").splitlines()
        return [
            dict(word.split("=", 1) for word in line.split() if "=" in word)
            for line in shown
            if "Comment=rule_generate" in line
        ]

    def _end_steps(self):
        """A step that has yet to report its job's end would go on calling the stopped daemons."""
        logs = {str(self.folder.resolve() / f"slurmd-{node}.log") for node in NODES}
        for each in psutil.process_iter(["name"]):
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                if each.info["name"] == "slurmstepd" and logs & {f.path for f in each.open_files()}:
                    each.kill()

    def _start(self, name, *arguments):
        environment = os.environ | {"SLURM_CONF": str(self.folder / "slurm.conf")}
        with (self.folder / f"{name}.out").open("a") as log:
            command = [program(name), *arguments]
            self._daemons.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))


def _free_ports():
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        return [server.getsockname()[1] for server in servers]
