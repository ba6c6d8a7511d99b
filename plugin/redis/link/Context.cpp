#include "Context.h"

#include "Connection.h"

namespace kv::redis {

using namespace Qt::StringLiterals;
using namespace std::chrono_literals;

Q_LOGGING_CATEGORY(redisLog, "kvbridge.redis", QtWarningMsg)

namespace {

constexpr auto healthInterval = 5s;
constexpr auto suspiciousSilence = 250ms;

} // namespace

Context::Context(Settings given, QObject *parent)
    : QObject(parent), settings(std::move(given)), m_credentials(settings.options.credentials)
{
    // Fine enough to fail on time and to notice a failover, and coarse enough to fit in a Tick.
    const auto period =
        std::max(std::clamp(settings.timeout / 20, 1ms, 125ms), settings.timeout / 20'000);
    m_timeoutTicks = Tick((settings.timeout + period - 1ms) / period);
    m_suspicionTicks = std::min(m_timeoutTicks, Tick(suspiciousSilence / period + 1));
    m_tickTimer.setInterval(period);
    m_tickTimer.setTimerType(Qt::PreciseTimer);
    m_tickTimer.callOnTimeout(this, [this] {
        ++m_now;
        m_wantsTick = false;
        Q_EMIT ticked();
        if (!m_wantsTick)
            m_tickTimer.stop();
    });

    m_healthTimer.callOnTimeout(this, &Context::healthCheckDue);
    m_healthTimer.start(healthInterval);

    m_flushTimer.setSingleShot(true);
    m_flushTimer.setTimerType(Qt::PreciseTimer);
    m_flushTimer.setInterval(settings.linger);
    m_flushTimer.callOnTimeout(this, &Context::flushAll);
    credentials();
}

void Context::keepTicking()
{
    m_wantsTick = true;
    if (!m_tickTimer.isActive())
        m_tickTimer.start();
}

Error Context::timeoutError(const QString &cause) const
{
    return {ErrorCode::Unavailable,
            u"no progress for %1 ms: %2"_s.arg(QString::number(settings.timeout.count()), cause)};
}

KV_COLD void Context::flushSoon(Connection &connection)
{
    if (!m_flushTimer.isActive())
        m_flushTimer.start();
    m_unflushed.emplace_back(&connection);
}

void Context::flushAll()
{
    m_flushTimer.stop();
    while (!m_unflushed.empty()) {
        Connection *connection = m_unflushed.back();
        m_unflushed.pop_back();
        if (connection)
            connection->flushAsScheduled();
    }
}

Credentials Context::credentials()
{
    if (settings.options.credentialsProvider && m_mayAskForCredentials)
        m_credentials = settings.options.credentialsProvider();
    return m_credentials;
}

} // namespace kv::redis
