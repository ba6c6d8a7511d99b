#pragma once

#include "Settings.h"
#include "protocol/RequestQueue.h"

#include <QtCore/QLoggingCategory>
#include <QtCore/QTimer>

namespace kv::redis {

Q_DECLARE_LOGGING_CATEGORY(redisLog)

class Connection;

/// What the parts of one backend share: settings, time, and the batch queue's flush.
///
/// Time is counted in ticks of a timer that runs only while something waits. A thread that is busy
/// for a minute sees one tick, so its own delays time nothing out.
class Context : public QObject
{
    Q_OBJECT

public:
    Context(Settings given, QObject *parent);

    const Settings settings;

    [[nodiscard]] Tick now() const { return m_now; }
    [[nodiscard]] Tick later(Tick one, Tick other) const
    {
        return age(one) < age(other) ? one : other;
    }
    [[nodiscard]] bool isOverdue(Tick since) const { return age(since) > m_timeoutTicks; }
    /// Long enough to start looking elsewhere.
    [[nodiscard]] bool isSuspicious(Tick since) const { return age(since) > m_suspicionTicks; }
    /// Asks for one more ticked().
    void keepTicking();
    [[nodiscard]] Error timeoutError(const QString &cause) const;

    /// Has `connection` flushed at the end of this turn, or after `linger`.
    void flushSoon(Connection &connection);
    void flushAll();

    Credentials credentials();
    /// While false, the last credentials are used again.
    void setMayAskForCredentials(bool may) { m_mayAskForCredentials = may; }

Q_SIGNALS:
    void ticked();
    void healthCheckDue();
    /// The network may have changed under the open connections.
    void linksDoubted();

private:
    [[nodiscard]] Tick age(Tick since) const { return Tick(m_now - since); }

    QTimer m_tickTimer{this};
    Tick m_now = 0;
    Tick m_timeoutTicks = 0;
    Tick m_suspicionTicks = 0;
    bool m_wantsTick = false;
    QTimer m_healthTimer{this};

    QTimer m_flushTimer{this};
    std::vector<QPointer<Connection>> m_unflushed;

    Credentials m_credentials;
    bool m_mayAskForCredentials = true;
};

} // namespace kv::redis
