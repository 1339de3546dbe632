import asyncio

from execbay_api.cluster import shared_reads


class Reader:
    def __init__(self):
        self.shared, self.read, self.open, self.most_open = shared_reads.SharedReads(), [], 0, 0

    async def join(self, subject):
        async def read():
            self.open += 1
            self.most_open = max(self.most_open, self.open)
            await asyncio.sleep(0)
            self.open -= 1
            self.read.append(subject)
            return True

        return await self.shared.join(subject, read)


async def test_twenty_subjects_are_all_read_a_few_at_a_time():
    reader = Reader()

    assert await asyncio.gather(*map(reader.join, [*range(20), *range(20)])) == [True] * 40
    assert (sorted(reader.read), reader.most_open) == (list(range(20)), 8)


async def test_a_subject_that_is_not_read_is_told_so(monkeypatch):
    monkeypatch.setattr(shared_reads, "PAUSE_SECONDS", 0)
    reader = Reader()

    answers = await asyncio.gather(*map(reader.join, range(200)))

    assert answers == [subject in reader.read for subject in range(200)]
    assert sum(answers) == shared_reads.WAITING
