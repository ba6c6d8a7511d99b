#include "Committer.h"

#include "CommitScript.h"

namespace kv::redis {

namespace {

constexpr std::size_t socketsPerNode = 4;

} // namespace

Pending<void> Committer::commit(Commit commit, Completion completion)
{
    const QByteArrayList keys = commit.keys();
    if (const Result<void> together =
            m_topology.isCluster() ? requireOneSlot(keys) : Result<void>();
        !together.ok()) {
        completion.fail(together.error());
        co_return {};
    }
    if (m_usesWatch || commit.replicas > 0) {
        commitWithWatch(std::move(commit), keys.first(), completion);
        co_return {};
    }

    CommitScript script(commit, keys, m_topology.isCluster());
    constexpr qsizetype firstKey = 3;
    const Entry entry{
        .slot = m_topology.slotOf(keys.first()),
        .firstKey = firstKey,
        .lastKey = quint8(std::min<qsizetype>(firstKey + keys.size() - 1, Entry::toLastWord)),
        .writes = !commit.writes.empty()};
    Result<Reply> reply = Reply();
    for (const bool withText : {false, true}) {
        Pending<Reply> asked = m_router.ask(entry, Argv(script.arguments(withText)));
        reply = co_await asked;
        if (!reply.ok() || !isError(reply.value(), "NOSCRIPT"))
            break;
    }
    const auto unfit = reply.ok() ? CommitScript::unfitness(reply.value()) : std::nullopt;
    if (!unfit) {
        completion.finish(reply.ok() ? script.outcomeOf(reply.value()) : reply);
        co_return {};
    }
    if (*unfit == CommitScript::Unfit::Always && !std::exchange(m_usesWatch, true))
        qCInfo(redisLog) << "The commit script cannot be used; committing with WATCH from now on";
    commitWithWatch(std::move(commit), keys.first(), completion);
    co_return {};
}

// Commits that share a key would only abort each other, so they tend to share a socket.
void Committer::commitWithWatch(Commit commit, const QByteArray &firstKey, Completion completion)
{
    const Node *owner = m_topology.owner(m_topology.slotOf(firstKey));
    WatchCommitter *&watcher = m_watchers[{owner, qHash(firstKey) % socketsPerNode}];
    if (!watcher)
        watcher = new WatchCommitter(m_context, m_topology, m_router);
    watcher->commit(std::move(commit), completion);
}

void Committer::close(const Error &error)
{
    for (const auto &[lane, watcher] : m_watchers)
        watcher->close(error);
}

} // namespace kv::redis
