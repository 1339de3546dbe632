"""Which worker gets which file, when one of them runs in the second cluster."""

from xdist.scheduler import LoadFileScheduling

from devenv import second_cluster


def _is_in_second_cluster(worker):
    return worker.gateway.spec.python == second_cluster.PYTHON


class TwoClusters(LoadFileScheduling):
    """A worker ends with its kind of files, but the first cluster's last helps with the disruptive ones."""

    def _assign_work_unit(self, node):
        disruptive = [file for file in self.workqueue if file.startswith("tests/disruptive/")]
        sharing = [file for file in self.workqueue if file not in disruptive]
        in_first = [each for each in self.nodes if not each.shutting_down and not _is_in_second_cluster(each)]
        is_last = in_first in ([], [node])
        own, others = (disruptive, sharing) if _is_in_second_cluster(node) else (sharing, disruptive)
        if files := own or (is_last and others):
            self.workqueue.move_to_end(files[0], last=False)
            super()._assign_work_unit(node)
        else:
            node.shutdown()


def pytest_xdist_make_scheduler(config, log):
    return TwoClusters(config, log)
