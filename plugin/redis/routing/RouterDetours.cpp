// What the Router does with the requests that wait in a Hold.

#include "Router.h"

namespace kv::redis {

using namespace Qt::StringLiterals;
using namespace std::chrono_literals;

KV_COLD Router::Detour &Router::detourOf(quint16 slot)
{
    const auto [found, isNew] = m_detours.try_emplace(slot);
    if (isNew) {
        m_lanes[slot].isHeld = 1;
        m_context.keepTicking();
        pumpIn(0ms);
    }
    return found->second;
}

void Router::pumpIn(std::chrono::milliseconds delay)
{
    const QDeadlineTimer due(delay);
    if (m_pumpTimer.isActive() && (m_pumpTimer.interval() == 0 || m_pumpDue <= due))
        return;
    m_pumpDue = due;
    m_pumpTimer.start(delay);
}

void Router::pump()
{
    // Completed last, since that may send more.
    Failures failures;
    for (auto next = m_detours.begin(); next != m_detours.end();) {
        const auto current = next++;
        if (m_lanes[current->first].inFlight == 0
            && pump(current->first, current->second, failures)) {
            m_lanes[current->first].isHeld = 0;
            m_detours.erase(current);
        }
    }
    for (const auto &[completion, reason] : failures)
        completion.fail(reason.error());
    Q_EMIT pumped();
    m_context.flushAll();
}

// True if the slot needs its detour no more.
bool Router::pump(quint16 slot, Detour &detour, Failures &failures)
{
    for (const Completion overtaken : detour.hold.regroup()) {
        failures.emplace_back(overtaken, Error(ErrorCode::Unavailable,
                                               u"not retried, because a later call on its key may "
                                               "have run first: "_s
                                                   + detour.lastRefusal));
    }
    RequestQueue &waiting = detour.hold.waiting();
    const auto target = [&] {
        return !waiting.isEmpty() && waiting.front().isAsked ? detour.askTarget
                                                             : m_topology.owner(slot);
    };
    expire(detour, target(), slot, failures);
    if (waiting.isEmpty())
        return true;

    Node *node = target();
    if (!node || !node->link()) {
        if (node)
            node->want();
        if (!node || !node->problem().ok() || m_context.isSuspicious(waiting.front().since))
            Q_EMIT m_topology.doubted();
        // The target of an ASK may have been replaced since, which only the owner can say.
        if (node && waiting.front().isAsked && !node->problem().ok())
            forgetAsks(detour);
        return false;
    }
    if (!detour.notBefore.hasExpired()) {
        pumpIn(std::max(10ms, std::chrono::milliseconds(detour.notBefore.remainingTime())));
        return false;
    }
    return resend(slot, detour, *node);
}

void Router::expire(Detour &detour, const Node *target, quint16 slot, Failures &failures)
{
    RequestQueue &waiting = detour.hold.waiting();
    const bool isHopeless = target && target->isHopeless();
    const auto isDue = [&](const Entry &entry) {
        return (entry.isRetried || !detour.awaitsMigration)
               && m_context.isOverdue(
                   m_context.later(entry.since, detour.progress.value_or(entry.since)));
    };
    if (waiting.isEmpty() || !(isHopeless || isDue(waiting.front())))
        return;

    QString cause = detour.lastRefusal;
    if (!target)
        cause = u"no node is known to serve slot %1"_s.arg(slot);
    else if (!target->problem().ok())
        cause = target->problem().error().message;
    else if (cause.isEmpty())
        cause = target->address().toString() + u": cannot connect"_s;
    const Status reason = isHopeless ? target->problem() : m_context.timeoutError(cause);
    while (!waiting.isEmpty() && (isHopeless || isDue(waiting.front())))
        failures.emplace_back(waiting.pop().entry.completion(), reason);
    // Those behind a command whose keys were split by a migration can run now.
    if (std::exchange(detour.awaitsMigration, false))
        detour.progress = m_context.now();
}

void Router::forgetAsks(Detour &detour)
{
    RequestQueue &waiting = detour.hold.waiting();
    RequestQueue plain;
    while (!waiting.isEmpty() && waiting.front().isAsked) {
        Request request = waiting.pop();
        request.entry.isAsked = false;
        plain.push(request.entry, request.bytes);
    }
    waiting.prepend(plain);
    detour.notBefore.setRemainingTime(100ms);
}

// True if that leaves the lane open.
bool Router::resend(quint16 slot, Detour &detour, Node &target)
{
    RequestQueue &waiting = detour.hold.waiting();
    Lane &lane = m_lanes[slot];
    const bool isAsked = waiting.front().isAsked;
    const bool isProbe = !isAsked && lane.isUnproven;
    detour.probed = isProbe ? &target : nullptr;
    detour.fruitlessRounds = std::min(detour.fruitlessRounds + 1, 100);
    do {
        Request request = waiting.pop();
        request.entry.isAsked = isAsked;
        request.entry.since =
            m_context.later(request.entry.since, detour.progress.value_or(request.entry.since));
        if (isAsked)
            target.link()->push({}, Argv{"ASKING"});
        dispatch(lane, target, request.entry, request.bytes);
    } while (!waiting.isEmpty() && !isProbe && (!isAsked || waiting.front().isAsked));
    return !isAsked && !isProbe;
}

bool Router::isRegrouping() const
{
    return std::ranges::any_of(m_detours, [this](const auto &detour) {
        const Node *owner = m_topology.owner(detour.first);
        return owner && owner->problem().ok();
    });
}

qint64 Router::heldFor(const Node &node) const
{
    qint64 count = 0;
    for (const auto &[slot, detour] : m_detours)
        count += m_topology.owner(slot) == &node ? qint64(detour.hold.count()) : 0;
    return count;
}

void Router::close(const Error &error)
{
    m_closed = error;
    m_pumpTimer.stop();
    for (auto &[slot, detour] : std::exchange(m_detours, {})) {
        for (const Completion overtaken : detour.hold.regroup())
            overtaken.fail(error);
        while (!detour.hold.waiting().isEmpty())
            detour.hold.waiting().pop().entry.completion().fail(error);
    }
}

} // namespace kv::redis
