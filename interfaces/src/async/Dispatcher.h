#pragma once

#include <KvBridge/Pending.h>

#include <QtCore/QTimer>

#include <map>
#include <vector>

namespace kv::detail {

/// Wants to act once the calls of this event-loop turn have been made.
class TurnListener
{
public:
    virtual void turnEnded() = 0;

protected:
    ~TurnListener() = default;
};

/// The only place from which a thread's callbacks run. It holds no socket's signal on the stack and
/// tolerates re-entry, so a callback may wait or open a dialog.
class Dispatcher : public QObject
{
    Q_OBJECT

public:
    static Dispatcher &current();
    /// Gives this thread an event dispatcher. False if there is no QCoreApplication.
    static bool ensureEvents();

    ~Dispatcher() override;

    /// Has turn() called from the event loop.
    void wake();
    /// Runs ready continuations for a slice of time, and tells the listeners before and after.
    void turn();
    void atEndOfTurn(std::weak_ptr<TurnListener> listener);

    Alarm::Key addAlarm(std::chrono::milliseconds delay, std::function<void()> ring);
    void removeAlarm(const Alarm::Key &key);

Q_SIGNALS:
    /// The thread or the application is ending, and no callback will run again.
    void ending();

private:
    Dispatcher();
    void tellListeners();
    void ringAlarms();
    void awaitNextAlarm();

    QTimer m_turnTimer;
    std::vector<std::weak_ptr<TurnListener>> m_listeners;
    QTimer m_idleTimer; ///< Gives the pool's memory back after a burst.
    bool m_wasBusy = false;
    QTimer m_alarmTimer;
    std::map<Alarm::Key, std::function<void()>> m_alarms;
};

/// Runs `function` from the Dispatcher, after the continuations that are ready now.
template<class F>
void post(F function)
{
    Pending<void>::completed({}).then(
        [function = std::move(function)](const Result<void> &) mutable { function(); });
}

/// As above, unless `context` is gone by then.
template<class F>
void post(const QObject *context, F function)
{
    Pending<void>::completed({}).then(
        context, [function = std::move(function)](const Result<void> &) mutable { function(); });
}

} // namespace kv::detail
