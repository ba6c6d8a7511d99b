#include "Tracker.h"

#include "Invalidation.h"
#include "protocol/Replies.h"

#include <KvBridge/Backoff.h>

namespace kv::redis {

using namespace Qt::StringLiterals;
using namespace std::chrono_literals;

Tracker::Tracker(Context &context, Topology &topology, Backend &announcer)
    : QObject(&context), m_context(context), m_topology(topology), m_announcer(announcer)
{
    m_timer.setSingleShot(true);
    m_timer.callOnTimeout(this, &Tracker::synchronise);
    connect(&topology, &Topology::ownersChanged, this, [this] { m_mayHaveMissed = true; });
    connect(&topology, &Topology::changed, this, [this] {
        if (!m_prefixes.isEmpty())
            m_timer.start(0);
    });
}

void Tracker::observe(const QByteArrayList &prefixes)
{
    m_isLive = false;
    m_reportedProblem.clear();
    m_prefixes.clear();
    m_timer.stop();
    std::exchange(m_feeds, {}).clear();
    if (prefixes.isEmpty())
        return;
    if (!m_context.settings.wantsResp3) {
        Q_EMIT m_announcer.feedFailed(
            {ErrorCode::Unsupported,
             u"following changes needs RESP3, so neither protocol=2 nor mode=proxy"_s});
        return;
    }
    m_prefixes = prefixes;
    m_timer.start(0);
}

void Tracker::synchronise()
{
    const QList<Node *> primaries = m_topology.primaries();
    for (auto feed = m_feeds.begin(); feed != m_feeds.end();) {
        const auto current = feed++;
        if (!primaries.contains(current->first))
            m_feeds.extract(current);
    }
    if (m_topology.isHopeless() && primaries.isEmpty())
        report(m_topology.problem().error());
    // A node that the shared connection has not vetted may belong to another cluster by now.
    for (Node *primary : primaries) {
        if (primary->link() && !m_feeds.contains(primary))
            arm(primary);
        else if (primary->isHopeless())
            report(primary->problem().error());
    }
    announce();
}

Pending<void> Tracker::arm(Node *primary)
{
    Connection *connection =
        (m_feeds[primary].connection = dial(m_context, primary->address())).get();
    Status outcome = co_await greet(*connection, m_context, Purpose::Tracking);
    if (outcome.ok()) {
        connect(connection, &Connection::pushed, this, &Tracker::onPush);
        std::vector<QByteArrayView> options;
        for (const QByteArray &prefix : std::as_const(m_prefixes)) {
            if (!prefix.isEmpty())
                options.insert(options.end(), {"PREFIX", prefix});
        }
        Pending<Reply> asked =
            connection->askNow(Argv({"CLIENT", "TRACKING", "ON", "BCAST"}, options));
        const Result<Reply> reply = co_await asked;
        outcome = reply.ok() && isError(reply.value()) ? errorOf(reply.value()) : Status(reply);
    }
    const auto feed = m_feeds.find(primary);
    if (feed == m_feeds.end() || feed->second.connection.get() != connection)
        co_return {};
    if (!outcome.ok()) {
        lose(primary, outcome.error());
        co_return {};
    }
    connection->enterService();
    connect(connection, &Connection::failed, this, [this, primary](const Error &error) {
        lose(primary, {ErrorCode::Unavailable, error.message});
    });
    feed->second.isArmed = true;
    m_mayHaveMissed = true;
    announce();
    co_return {};
}

void Tracker::onPush(const Reply &push)
{
    const std::optional<Invalidation> invalidation = Invalidation::of(push);
    if (invalidation && invalidation->isOfEverything) {
        m_mayHaveMissed = true;
        announce();
    } else if (invalidation) {
        Q_EMIT m_announcer.keysChanged(invalidation->keys);
    }
}

void Tracker::lose(Node *primary, const Error &error)
{
    m_feeds.extract(primary);
    announce();
    const bool passes = error.code == ErrorCode::Unavailable;
    if (!passes)
        report(error);
    m_timer.start(backoff(m_failures, 20ms, passes ? 1000ms : 10'000ms));
    m_failures = std::min(m_failures + 1, 100);
    Q_EMIT m_topology.doubted();
}

void Tracker::report(Error error)
{
    if (error.code == ErrorCode::Server)
        error.code = ErrorCode::Unsupported;
    error.message.prepend(u"cannot follow changes: "_s);
    if (std::exchange(m_reportedProblem, error.message) != error.message) {
        m_isLive = false;
        Q_EMIT m_announcer.feedFailed(error);
    }
}

void Tracker::announce()
{
    const auto isArmed = [this](Node *primary) {
        const auto feed = m_feeds.find(primary);
        return feed != m_feeds.end() && feed->second.isArmed;
    };
    const QList<Node *> &primaries = m_topology.primaries();
    const bool isLive = !primaries.isEmpty() && std::ranges::all_of(primaries, isArmed);
    const bool isNews = std::exchange(m_isLive, isLive) != isLive || (isLive && m_mayHaveMissed);
    if (isLive) {
        m_mayHaveMissed = false;
        m_failures = 0;
        m_reportedProblem.clear();
    }
    if (isNews)
        Q_EMIT m_announcer.feedChanged(isLive);
}

} // namespace kv::redis
