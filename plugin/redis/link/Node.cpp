#include "Node.h"

#include "Answer.h"

#include <KvBridge/Backoff.h>

namespace kv::redis {

using namespace std::chrono_literals;

namespace {

// A server that accepts connections only to drop them must not be dialled in a tight loop.
constexpr qint64 provenAfterMs = 1000;

} // namespace

Node::Node(Context &context, RoutedTraffic &traffic, Address address, Vetting vetting)
    : QObject(&context),
      m_context(context),
      m_traffic(traffic),
      m_address(std::move(address)),
      m_vetting(std::move(vetting))
{
    m_retryTimer.setSingleShot(true);
    m_retryTimer.callOnTimeout(this, &Node::connectOnce);
}

NodeStatus Node::status() const
{
    const State waiting = m_problem.ok() ? State::Connecting : State::Reconnecting;
    return {.address = m_address.toString(),
            .state = m_link ? State::Ready : waiting,
            .queued = m_link ? qint64(m_link->queued()) : 0,
            .commands = commands,
            .flushes = m_earlierFlushes + (m_link ? m_link->flushes() : 0),
            .redirects = redirects,
            .reconnects = std::max<qint64>(m_links - 1, 0)};
}

void Node::want()
{
    if (!std::exchange(m_isWanted, true))
        m_retryTimer.start(0);
}

void Node::release()
{
    m_isWanted = false;
    m_isHopeless = false;
    m_problem = {};
    m_retryTimer.stop();
    dropConnection();
}

void Node::retryNow()
{
    m_failures = 0;
    m_isHopeless = false;
    if (m_retryTimer.isActive())
        m_retryTimer.start(0);
}

void Node::fence(const ClientName &name)
{
    m_toKill.append(name);
    if (m_link)
        kill(name);
}

Pending<void> Node::kill(ClientName name)
{
    const Result<Reply> killed = co_await askToKill(*m_link, name);
    if (killed.ok())
        m_toKill.removeOne(name);
    co_return {};
}

Pending<void> Node::connectOnce()
{
    m_connection = dial(m_context, m_address);
    Connection *connection = m_connection.get();
    const QList<ClientName> killed = m_toKill;
    const Result<Greeting> greeting = co_await greet(*connection, m_context, Purpose::Main, killed);
    if (m_connection.get() != connection)
        co_return {};
    const Status verdict = greeting.ok() ? m_vetting(*this, greeting.value()) : Status(greeting);
    if (m_connection.get() != connection)
        co_return {};
    if (!verdict.ok()) {
        giveUp(verdict.error(), verdict.error().code != ErrorCode::Unavailable);
        co_return {};
    }

    qCInfo(redisLog).noquote() << "Connected to" << m_address.toString();
    m_link = connection;
    m_link->carry(m_traffic);
    m_link->enterService();
    connect(m_link, &Connection::pushed, this, &Node::pushed);
    connect(m_link, &Connection::failed, this, [this](const Error &error) {
        if (m_linkAge.hasExpired(provenAfterMs))
            m_failures = 0;
        giveUp(error, false);
    });
    if (const std::optional<ClientName> name = greeting.value().name)
        connect(m_link, &Connection::writesAbandoned, this,
                [this, name] { m_toKill.append(*name); });
    m_toKill.removeIf([&](const ClientName &name) { return killed.contains(name); });
    for (const ClientName &name : QList(m_toKill))
        kill(name);
    m_linkAge.start();
    ++m_links;
    m_problem = {};
    m_isHopeless = false;
    Q_EMIT changed();
    co_return {};
}

void Node::giveUp(const Error &error, bool isHopeless)
{
    qCInfo(redisLog) << "No connection:" << error;
    m_problem = error;
    m_isHopeless = isHopeless;
    dropConnection();
    // Calls wait only for `timeout`, so attempts must come more often than that.
    const auto longest =
        isHopeless ? 5000ms : std::clamp(m_context.settings.timeout / 4, 50ms, 1000ms);
    m_retryTimer.start(backoff(m_failures, isHopeless ? 100ms : 10ms, longest));
    m_failures = std::min(m_failures + 1, 100);
    Q_EMIT changed();
}

void Node::dropConnection()
{
    if (m_link)
        m_earlierFlushes += std::exchange(m_link, nullptr)->flushes();
    m_connection.reset();
}

} // namespace kv::redis
