"""The system calls that commands may not make. The namespaces confine them; this keeps them from the kernel's attic."""

import errno
import functools
import socket
import tempfile
import termios

from junior.errors import SetupError

_DENIED = (
    *("add_key", "keyctl", "request_key"),  # keyrings have no namespace
    *("bpf", "perf_event_open", "userfaultfd", "io_uring_setup", "io_uring_enter", "io_uring_register"),
    *("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "kcmp"),
    *("mount", "umount2", "pivot_root", "chroot", "setns", "unshare", "open_by_handle_at"),
    *("fsopen", "fsconfig", "fsmount", "fspick", "move_mount", "open_tree", "mount_setattr"),
    *("init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load", "reboot"),
    *("acct", "quotactl", "swapon", "swapoff", "syslog", "modify_ldt", "iopl", "ioperm"),
)
_NETLINK = 16
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _NETLINK)
"""Of the others, AF_VSOCK ignores the network's namespace, and would be a way round the gate."""


@functools.cache
def program() -> bytes:
    """The filter, compiled for this machine. Raises `SetupError`."""
    try:
        import pyseccomp
    except (ImportError, RuntimeError, OSError):
        raise SetupError("libseccomp is not installed: `apt install libseccomp2`") from None
    rules, refuse = pyseccomp.SyscallFilter(pyseccomp.ALLOW), pyseccomp.ERRNO(errno.EPERM)
    for name in _DENIED:
        if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) != -1:  # an older library lacks the newest
            rules.add_rule(refuse, name)
    rules.add_rule(refuse, "ioctl", pyseccomp.Arg(1, pyseccomp.MASKED_EQ, 0xFFFFFFFF, termios.TIOCSTI))
    rules.add_rule(refuse, "socket", pyseccomp.Arg(0, pyseccomp.GT, _NETLINK))
    for family in set(range(_NETLINK)) - set(_FAMILIES):
        rules.add_rule(refuse, "socket", pyseccomp.Arg(0, pyseccomp.EQ, family))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
