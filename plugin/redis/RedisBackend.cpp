#include "RedisBackend.h"

#include "calls/ClusterScan.h"
#include "calls/Committer.h"
#include "calls/Executor.h"
#include "calls/MemberScan.h"
#include "live/NearCache.h"
#include "live/Tracker.h"
#include "routing/SeedLocator.h"
#include "routing/SentinelLocator.h"

namespace kv::redis {

using namespace Qt::StringLiterals;

struct RedisBackend::Parts
{
    Parts(Settings settings, RedisBackend &backend)
        : context(std::move(settings), &backend), tracker(context, topology, backend)
    {
        if (context.settings.sentinelMaster.isEmpty())
            locator = std::make_unique<SeedLocator>(context, topology);
        else
            locator = std::make_unique<SentinelLocator>(context, topology);
        connect(&router, &Router::refusedAsReadOnly, locator.get(), &Locator::primaryIsReadOnly);
        if (context.settings.cacheBytes == 0)
            return;
        cache.emplace(context, topology, router, gate);
        // An Observer hears on another socket, maybe before the cache, and its user then reads.
        connect(&backend, &Backend::feedChanged, &*cache, &NearCache::forgetAll);
        connect(&backend, &Backend::keysChanged, &*cache, &NearCache::forgetEach);
    }

    Context context;
    Topology topology{context};
    Router router{context, topology};
    Gate gate{context, topology, router};
    Committer committer{context, topology, router};
    Executor executor{context, topology, router, gate};
    Tracker tracker;
    std::unique_ptr<Locator> locator;
    std::optional<NearCache> cache;
};

RedisBackend::RedisBackend() = default;
RedisBackend::~RedisBackend() = default;

Result<void> RedisBackend::open(const BackendSettings &settings, UrlOptions &options)
{
    Result<Settings> read = Settings::read(settings, options);
    if (!read.ok())
        return read.error();
    m_parts = std::make_unique<Parts>(std::move(read).value(), *this);
    connect(&m_parts->topology, &Topology::changed, this, &RedisBackend::updateState);
    return {};
}

void RedisBackend::updateState()
{
    const QList<Node *> &primaries = m_parts->topology.primaries();
    if (const Status problem = m_parts->topology.problem(); !problem.ok())
        Q_EMIT stateChanged(State::Reconnecting, problem.error());
    else if (!primaries.isEmpty() && std::ranges::all_of(primaries, &Node::link))
        Q_EMIT stateChanged(State::Ready, {});
}

void RedisBackend::submit(const Command &command, Completion completion)
{
    Parts &parts = *m_parts;
    if (command.op == Op::HashScan || command.op == Op::SetScan || command.op == Op::SortedScan) {
        sendMemberScan(parts.gate, parts.router, command, completion);
    } else if (command.op > Op::ExecuteOnPrimaries) {
        completion.fail({ErrorCode::Unsupported, u"the Redis plugin is older than the library"_s});
    } else if (command.op >= Op::Execute) {
        if (parts.cache && !parts.executor.isReadOnly(command.list))
            parts.cache->forgetAll();
        parts.executor.submit(command, completion);
    } else if (parts.cache) {
        parts.cache->submit(command, completion);
    } else {
        parts.gate.send(command, completion);
    }
}

void RedisBackend::commit(Commit commit, Completion completion)
{
    Parts &parts = *m_parts;
    if (parts.context.settings.isProxy)
        return completion.fail({ErrorCode::Unsupported, u"a proxy cannot run transactions"_s});
    if (parts.cache)
        completion = parts.cache->forgettingAfter(commit, completion);
    parts.gate.run(
        [&parts, completion, commit = std::move(commit)]() mutable {
            parts.committer.commit(std::move(commit), completion);
            return true;
        },
        completion);
}

void RedisBackend::flush(Flush reason)
{
    Context &context = m_parts->context;
    context.setMayAskForCredentials(reason != Flush::Final);
    if (reason != Flush::EndOfTurn || context.settings.linger.count() == 0)
        context.flushAll();
}

std::unique_ptr<KeyScan> RedisBackend::scan(const QByteArray &pattern)
{
    return std::make_unique<ClusterScan>(m_parts->context, m_parts->topology, pattern);
}

void RedisBackend::observe(const QByteArrayList &prefixes)
{
    m_parts->tracker.observe(prefixes);
}

void RedisBackend::close()
{
    const Error ended(ErrorCode::Unavailable, u"the Store has ended"_s);
    m_parts->locator->close();
    m_parts->tracker.observe({});
    m_parts->gate.close(ended);
    m_parts->committer.close(ended);
    m_parts->topology.close();
    m_parts->router.close(ended);
}

void RedisBackend::reconnectNow()
{
    for (Node *node : m_parts->topology.wantedNodes())
        node->retryNow();
    Q_EMIT m_parts->context.linksDoubted();
    m_parts->topology.setProblem(m_parts->topology.problem(), false);
    m_parts->locator->doubt();
}

Statistics RedisBackend::statistics() const
{
    Statistics statistics;
    const Topology &topology = m_parts->topology;
    for (const Node *node :
         topology.primaries().isEmpty() ? topology.wantedNodes() : topology.primaries()) {
        statistics.nodes.append(node->status());
        statistics.nodes.last().queued += m_parts->router.heldFor(*node);
    }
    statistics.topologyRefreshes = m_parts->locator->refreshes();
    if (m_parts->cache)
        m_parts->cache->addTo(statistics);
    return statistics;
}

} // namespace kv::redis
