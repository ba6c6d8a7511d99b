#include "Dispatcher.h"

#include "ThreadState.h"

#include <QtCore/QAbstractEventDispatcher>
#include <QtCore/QCoreApplication>
#include <QtCore/QThread>
#include <QtCore/QThreadStorage>

namespace kv::detail {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace {

#ifdef KVBRIDGE_NO_POOL
constexpr std::size_t poolSize = 0;
#else
constexpr std::size_t poolSize = std::size_t(4) << 20;
#endif

constexpr std::size_t idlePoolSize = 128 << 10;
constexpr auto idleAfter = 300ms;
constexpr auto slice = 2ms;
constexpr int deliveriesPerClockReading = 16;

QThreadStorage<Dispatcher *> &dispatchers()
{
    // Never destroyed: a static Store may need it at any point of the program's exit.
    static auto *storage = new QThreadStorage<Dispatcher *>;
    return *storage;
}

} // namespace

KV_COLD Dispatcher &Dispatcher::current()
{
    if (!threadState.dispatcher) {
        dispatchers().setLocalData(new Dispatcher);
        const QCoreApplication *application = QCoreApplication::instance();
        if (!application || application->thread() == QThread::currentThread())
            qAddPostRoutine([] { dispatchers().setLocalData(nullptr); });
    }
    return *threadState.dispatcher;
}

bool Dispatcher::ensureEvents()
{
    if (!QCoreApplication::instance())
        return false;
    if (!QAbstractEventDispatcher::instance())
        const QEventLoop createsOne;
    return true;
}

Dispatcher::Dispatcher()
{
    threadState.dispatcher = this;
    threadState.resetPool(poolSize);
    // A timer of 0 ms, unlike a posted event, takes no lock and no system call.
    m_turnTimer.setSingleShot(true);
    m_turnTimer.callOnTimeout(this, &Dispatcher::turn);
    m_idleTimer.callOnTimeout(this, [this] {
        if (std::exchange(m_wasBusy, false))
            return;
        m_idleTimer.stop();
        threadState.resetPool(poolSize);
    });
    m_alarmTimer.setSingleShot(true);
    m_alarmTimer.setTimerType(Qt::PreciseTimer);
    m_alarmTimer.callOnTimeout(this, &Dispatcher::ringAlarms);
}

Dispatcher::~Dispatcher()
{
    ThreadState &thread = threadState;
    thread.awake = true;
    Q_EMIT ending();
    while (!m_alarms.empty() || !thread.ready.isEmpty()) {
        std::exchange(m_alarms, {}).clear();
        while (!thread.ready.isEmpty())
            thread.ready.pop().deliver(false);
    }
    thread.awake = false;
    thread.dispatcher = nullptr;
    ContextGuard::release(std::exchange(thread.lastGuard, nullptr));
    thread.resetPool(0);
}

KV_COLD void Dispatcher::wake()
{
    if (threadState.awake || !ensureEvents())
        return;
    threadState.awake = true;
    m_turnTimer.start(0);
}

KV_HOT void Dispatcher::turn()
{
    ThreadState &thread = threadState;
    thread.awake = false;
    m_wasBusy = m_wasBusy || !thread.ready.isEmpty();
    // Calls made outside the Dispatcher are on their way while it delivers.
    tellListeners();
    const Clock::time_point end = Clock::now() + slice;
    for (int count = 1; !thread.ready.isEmpty(); ++count) {
        StateBase &state = thread.ready.pop();
        // If the callback runs an event loop, that loop must carry on with the rest.
        if (!thread.awake && (!thread.ready.isEmpty() || !m_listeners.empty()))
            wake();
        state.deliver(true);
        if (count % deliveriesPerClockReading == 0 && Clock::now() > end)
            break;
    }
    tellListeners();
    if (poolSize - thread.poolRoom > idlePoolSize && !m_idleTimer.isActive() && ensureEvents())
        m_idleTimer.start(idleAfter);
    if (thread.ready.isEmpty()) {
        thread.awake = false;
        m_turnTimer.stop();
    } else {
        wake();
    }
}

void Dispatcher::tellListeners()
{
    while (!m_listeners.empty()) {
        const std::shared_ptr<TurnListener> listener = m_listeners.back().lock();
        m_listeners.pop_back();
        if (listener)
            listener->turnEnded();
    }
}

KV_COLD void Dispatcher::atEndOfTurn(std::weak_ptr<TurnListener> listener)
{
    m_listeners.push_back(std::move(listener));
    wake();
}

Alarm::Key Dispatcher::addAlarm(std::chrono::milliseconds delay, std::function<void()> ring)
{
    static std::atomic<quint64> serial = 0;
    constexpr std::chrono::milliseconds asGoodAsNever = std::chrono::years(100);
    const Alarm::Key key(Clock::now() + std::clamp(delay, 0ms, asGoodAsNever), ++serial);
    m_alarms.emplace(key, std::move(ring));
    if (m_alarms.begin()->first == key)
        awaitNextAlarm();
    return key;
}

void Dispatcher::removeAlarm(const Alarm::Key &key)
{
    m_alarms.erase(key);
    if (m_alarms.empty())
        m_alarmTimer.stop();
}

void Dispatcher::ringAlarms()
{
    const Clock::time_point now = Clock::now();
    while (!m_alarms.empty() && m_alarms.begin()->first.first <= now)
        m_alarms.extract(m_alarms.begin()).mapped()();
    awaitNextAlarm();
}

void Dispatcher::awaitNextAlarm()
{
    if (m_alarms.empty() || !ensureEvents())
        return;
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(m_alarms.begin()->first.first - Clock::now());
    m_alarmTimer.start(std::clamp<std::chrono::milliseconds>(left, 0ms, 24h));
}

} // namespace kv::detail
