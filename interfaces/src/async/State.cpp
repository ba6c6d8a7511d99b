#include "Dispatcher.h"
#include "Log.h"
#include "ThreadState.h"

#include <KvBridge/Store.h>

#include <QtCore/QAbstractEventDispatcher>

namespace kv {
namespace detail {

using namespace Qt::StringLiterals;

namespace {

// A million calls that fail alike are worth a line a second, not a million lines.
bool isRepeat(const Error &error)
{
    thread_local std::size_t lastHash = 0;
    thread_local std::chrono::steady_clock::time_point lastTime;
    const auto now = std::chrono::steady_clock::now();
    const std::size_t hash = qHash(error.message);
    if (hash == lastHash && now - lastTime < std::chrono::seconds(1))
        return true;
    lastHash = hash;
    lastTime = now;
    return false;
}

KV_COLD void reportUnseen(const Status &status)
{
    if (status.error().code == ErrorCode::Cancelled)
        return;
    if (!isRepeat(status.error()))
        qCWarning(storeLog) << "A call failed and nothing handled it:" << status.error();
    if (auto *store = qobject_cast<Store *>(status.origin()))
        post(store, [store, status] { Q_EMIT store->unhandledError(status.error()); });
}

KV_COLD ContextGuard *newGuard(const QObject *context)
{
    auto *guard = new ContextGuard(context);
    // Only a thread with a Dispatcher lets go of it when it ends.
    if (threadState.dispatcher)
        ContextGuard::release(std::exchange(threadState.lastGuard, guard->share()));
    return guard;
}

} // namespace

void StateBase::drop()
{
    m_dropped = true;
    if (m_settled) {
        if (!status().ok())
            reportUnseen(status());
        delete this;
    }
}

void StateBase::guardWith(const QObject *context)
{
    ThreadState &thread = threadState;
    const bool isSame = thread.lastGuard && thread.lastGuard->context.data() == context;
    m_guard = isSame ? thread.lastGuard->share() : newGuard(context);
}

void StateBase::deliver(bool mayRun)
{
    const std::unique_ptr<StateBase> self(this);
    const bool run = mayRun && (!m_guard || m_guard->context);
    ContextGuard::release(m_guard);
    if (!run && !status().ok())
        reportUnseen(status());
    m_step(*this, run);
}

KV_HOT void StateBase::markSettled(Delivery delivery)
{
    m_settled = true;
    m_immediate = delivery == Delivery::Immediate;
    if (m_dropped)
        drop();
    else if (m_step && m_immediate)
        deliver(true);
    else if (m_step)
        enqueue();
}

void StateBase::enqueue()
{
    ThreadState &thread = threadState;
    thread.ready.push(*this);
    if (!thread.awake)
        Dispatcher::current().wake();
}

void Waiter::run()
{
    Dispatcher &dispatcher = Dispatcher::current();
    for (dispatcher.turn(); !m_stopped; dispatcher.turn()) {
        if (!Dispatcher::ensureEvents()) {
            if (threadState.ready.isEmpty())
                abortOnMisuse("wait() needs a QCoreApplication");
            continue;
        }
        m_blocked = true;
        QAbstractEventDispatcher::instance()->processEvents(QEventLoop::ExcludeUserInputEvents
                                                            | QEventLoop::WaitForMoreEvents);
        m_blocked = false;
        if (m_stopped)
            return;
    }
}

void Waiter::stop()
{
    m_stopped = true;
    if (m_blocked)
        QAbstractEventDispatcher::instance()->wakeUp();
}

Alarm::Alarm(std::chrono::milliseconds delay, std::function<void()> ring)
    : m_key(Dispatcher::current().addAlarm(delay, std::move(ring)))
{}

Alarm::~Alarm()
{
    if (threadState.dispatcher)
        threadState.dispatcher->removeAlarm(m_key);
}

Error deadlineError(std::chrono::milliseconds limit, bool mayWrite)
{
    const QString message = u"no result within the deadline of %1 ms"_s.arg(limit.count());
    if (mayWrite)
        return {ErrorCode::OutcomeUnknown, message + u"; the write may still be applied"_s};
    return {ErrorCode::Unavailable, message};
}

Error abandonedError()
{
    return {ErrorCode::Cancelled, u"the owner of this operation was destroyed"_s};
}

Error currentExceptionError()
{
    try {
        throw;
    } catch (const std::exception &exception) {
        return {ErrorCode::Exception, QString::fromUtf8(exception.what())};
    } catch (...) {
        return {ErrorCode::Exception, u"an exception that is no std::exception was thrown"_s};
    }
}

} // namespace detail

Pending<void> delay(Duration duration)
{
    const auto promise = std::make_shared<Promise<void>>(false);
    detail::Dispatcher::current().addAlarm(duration, [promise] { promise->resolve({}); });
    return promise->pending();
}

} // namespace kv
