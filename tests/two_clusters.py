"""Which worker gets which file, when one of them runs in the second cluster."""

from pathlib import Path

from xdist.scheduler import LoadFileScheduling

from devenv import second_cluster


def _is_in_second_cluster(worker):
    return worker.gateway.spec.python == second_cluster.PYTHON


def _waits_for_quiet(file):
    """The scheduler is told the names of tests, but not their marks."""
    return "mark.quiet_machine" in Path(file).read_text()


class TwoClusters(LoadFileScheduling):
    """A worker ends with its kind of files, but the first cluster's last helps with the disruptive ones.

    One more file at a time would only starve the others. So one worker of the first cluster is held in
    reserve until only those disruptive files are left that wait for a quiet machine.
    """

    _reserve = None

    def schedule(self):
        if self.collection is None and len(in_first := self._in_first_cluster()) > 1:
            self._reserve = in_first[-1]
        super().schedule()

    def _assign_work_unit(self, node):
        if node is not self._reserve:
            self._give_a_file(node)
        if self._reserve and all(map(_waits_for_quiet, self._disruptive_files())):
            reserve, self._reserve = self._reserve, None
            # A worker begins a test only once it knows the next.
            for _ in range(2):
                self._reschedule(reserve)

    def _give_a_file(self, node):
        disruptive = self._disruptive_files()
        sharing = [file for file in self.workqueue if file not in disruptive]
        is_last = self._in_first_cluster() in ([], [node])
        own, others = (disruptive, sharing) if _is_in_second_cluster(node) else (sharing, disruptive)
        if files := own or (is_last and others):
            self.workqueue.move_to_end(files[0], last=False)
            super()._assign_work_unit(node)
        else:
            node.shutdown()

    def _disruptive_files(self):
        return [file for file in self.workqueue if file.startswith("tests/disruptive/")]

    def _in_first_cluster(self):
        working = (each for each in self.nodes if not each.shutting_down and each is not self._reserve)
        return [each for each in working if not _is_in_second_cluster(each)]


def pytest_xdist_make_scheduler(config, log):
    return TwoClusters(config, log)
