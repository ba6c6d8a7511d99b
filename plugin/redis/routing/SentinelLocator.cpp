#include "SentinelLocator.h"

#include "protocol/Replies.h"

namespace kv::redis {

using namespace Qt::StringLiterals;

void SentinelLocator::look()
{
    const bool hasOthers = m_context.settings.seeds.size() > 1;
    if (m_isConsulting && !(hasOthers && m_sentinel->isSilent() && m_mayHurry)) {
        m_isOutdated = true;
        return;
    }
    if (m_isConsulting) {
        // If all are this slow, that is the network; the next round gives each its full timeout.
        m_mayHurry = ++m_hurries % m_context.settings.seeds.size() != 0;
        moveOn(Error(ErrorCode::Unavailable, m_sentinel->address().toString() + u": no answer"_s));
    } else if (std::exchange(m_distrustsSentinel, false) && hasOthers) {
        moveOn({});
    }
    consult();
}

Pending<void> SentinelLocator::consult()
{
    ++m_refreshes;
    m_isConsulting = true;
    m_isOutdated = false;
    const QList<Address> &sentinels = m_context.settings.seeds;
    const bool isNew = !m_sentinel || m_sentinel->isBroken();
    if (isNew)
        m_sentinel = dial(m_context, sentinels[m_turn % sentinels.size()]);
    Connection *sentinel = m_sentinel.get();

    Status outcome;
    if (isNew)
        outcome = co_await greet(*sentinel, m_context, Purpose::Sentinel);
    if (outcome.ok())
        outcome = co_await askForPrimary(sentinel);
    if (m_sentinel.get() != sentinel)
        co_return {};

    m_isConsulting = false;
    if (!outcome.ok()) {
        moveOn(outcome);
        if (!m_topology.isHopeless()
            && (m_topology.mode() == Topology::Mode::Unknown || !m_topology.problem().ok()))
            doubt();
        co_return {};
    }
    m_refusalsInARow = 0;
    m_mayHurry = true;
    m_topology.setProblem({}, false);
    if (!m_subscription || m_subscription->isBroken())
        listen(sentinel->address());
    if (m_isOutdated)
        doubt();
    co_return {};
}

Pending<void> SentinelLocator::askForPrimary(Connection *sentinel)
{
    const QByteArray name = m_context.settings.sentinelMaster.toUtf8();
    Pending<Reply> asked = sentinel->askNow({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name});
    const Result<Reply> reply = co_await asked;
    if (!reply.ok())
        co_return reply.error();
    const QString prefix = sentinel->address().toString() + u": "_s;
    if (isError(reply.value())) {
        const Error error = errorOf(reply.value());
        co_return Error(error.code, prefix + u"no answer as a sentinel: "_s + error.message);
    }
    const QList<Reply> &parts = reply.value().items();
    const std::optional<Address> primary = m_context.settings.reachable(
        parts.value(0).toBytes(), parts.value(1).toInteger(), sentinel->address());
    if (!primary) {
        co_return Error(ErrorCode::InvalidArgument,
                        prefix + u"the sentinel knows no master named "_s + quoted(name));
    }
    m_topology.setSingle(*primary);
    co_return {};
}

Pending<void> SentinelLocator::listen(Address sentinel)
{
    m_subscription = dial(m_context, sentinel);
    Connection *subscription = m_subscription.get();
    const Result<Greeting> greeting = co_await greet(*subscription, m_context, Purpose::Sentinel);
    if (!greeting.ok())
        co_return {};
    subscription->enterService(true);
    connect(subscription, &Connection::pushed, this, &SentinelLocator::doubt);
    connect(subscription, &Connection::failed, this, &SentinelLocator::doubt);
    Pending<Reply> subscribed = subscription->askNow({"SUBSCRIBE", "+switch-master"});
    const Result<Reply> reply = co_await subscribed;
    // A switch may have come just before the subscription.
    if (reply.ok())
        doubt();
    co_return {};
}

void SentinelLocator::moveOn(const Status &reason)
{
    ++m_turn;
    m_sentinel.reset();
    m_subscription.reset();
    if (reason.ok())
        return;
    qCInfo(redisLog) << "A sentinel is of no use:" << reason.error();
    m_refusalsInARow = reason.error().code == ErrorCode::Unavailable ? 0 : m_refusalsInARow + 1;
    m_topology.setProblem(reason, m_refusalsInARow >= m_context.settings.seeds.size());
}

Status SentinelLocator::vet(Node &node, const Greeting &greeting)
{
    if (greeting.isPrimary)
        return {};
    m_distrustsSentinel = true;
    return Error(ErrorCode::Unavailable,
                 node.address().toString()
                     + u": a sentinel names it as primary, but it is a replica"_s);
}

void SentinelLocator::close()
{
    Locator::close();
    moveOn({});
}

} // namespace kv::redis
