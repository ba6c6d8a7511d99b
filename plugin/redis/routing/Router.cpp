// What the Router does with the requests that come back from a connection.

#include "Router.h"

#include "link/Answer.h"

#include <KvBridge/Backoff.h>

namespace kv::redis {

using namespace Qt::StringLiterals;
using namespace std::chrono_literals;

Router::Router(Context &context, Topology &topology)
    : QObject(&context), m_context(context), m_topology(topology), m_lanes(1)
{
    topology.setTraffic(*this);
    m_pumpTimer.setSingleShot(true);
    m_pumpTimer.callOnTimeout(this, qOverload<>(&Router::pump));
    const auto pumpIfNeeded = [this] {
        if (!m_detours.empty())
            pumpIn(0ms);
    };
    connect(&context, &Context::ticked, this, [=, this] {
        pumpIfNeeded();
        if (!m_detours.empty())
            m_context.keepTicking();
    });
    connect(&topology, &Topology::changed, this, pumpIfNeeded);
    connect(&topology, &Topology::ownersChanged, this, [this] {
        if (m_topology.isCluster())
            m_lanes.resize(slotCount);
    });
    connect(&topology, &Topology::slotMoved, this,
            [this](quint16 slot) { m_lanes[slot].isUnproven = 1; });
}

Pending<Reply> Router::ask(Entry entry, const Argv &argv)
{
    Pending<Reply> answer = Answer::expect(entry);
    entry.since = m_context.now();
    entry.isRouted = true;
    if (m_closed.ok())
        send(entry, argv);
    else
        entry.completion().fail(m_closed.error());
    return answer;
}

void Router::expect(const Entry &entry)
{
    detail::prefetch(&m_lanes[entry.slot]);
    // A call's state lies just before its Receiver.
    detail::prefetch(entry.receiver, -104, 24);
}

void Router::answered(Connection &connection, const Request &request, Reply &reply)
{
    const Entry &entry = request.entry;
    Lane &lane = m_lanes[entry.slot];
    --lane.inFlight;
    m_answeredBy = connection.serial();
    if (!lane.isHeld && reshape(entry.op, reply))
        entry.completion().succeed(std::move(reply));
    else
        answeredUnusually(connection, request, reply);
}

KV_COLD void Router::answeredUnusually(Connection &connection, const Request &request, Reply &reply)
{
    const Entry &entry = request.entry;
    Lane &lane = m_lanes[entry.slot];
    const bool isTakenBack = takeBack(connection.address(), request, reply);
    if (lane.isHeld && lane.inFlight == 0)
        pumpIn(0ms);
    if (isTakenBack)
        return;

    if (lane.isHeld) {
        Detour &detour = detourOf(entry.slot);
        if (!Refusal::of(reply) && !isError(reply, "NOSCRIPT")) {
            detour.hold.ran(request);
            if (detour.probed && detour.probed == m_topology.owner(entry.slot))
                lane.isUnproven = 0;
        }
        detour.progress = m_context.now();
        detour.fruitlessRounds = 0;
    }
    if (entry.isInternal)
        entry.completion().succeed(std::move(reply));
    else
        entry.completion().finish(resultFor(request, std::move(reply)));
}

Result<Reply> Router::resultFor(const Request &request, Reply &&reply) const
{
    const std::vector<QByteArrayView> keys = request.keys();
    Result<Reply> result = resultOf(
        request.entry.op, keys.empty() ? QByteArrayView() : keys.front(), std::move(reply));
    // A proxy reports its own trouble with a server, such as a timeout, as a plain error.
    if (m_context.settings.isProxy && !result.ok() && result.error().code == ErrorCode::Server
        && result.error().message.startsWith(u"ERR ")) {
        return Error(request.entry.writes ? ErrorCode::OutcomeUnknown : ErrorCode::Unavailable,
                     u"the proxy, or the server behind it, said: "_s + result.error().message);
    }
    return result;
}

// True if the request was refused, and will be sent again.
bool Router::takeBack(const Address &from, Request request, const Reply &reply)
{
    using Kind = Refusal::Kind;
    Entry &entry = request.entry;
    const std::optional<Refusal> refusal = Refusal::of(reply);
    if (!refusal || (refusal->isRedirect() ? !m_topology.isCluster() : entry.isScript))
        return false;
    // A commit waits for a migration in its transaction, where it holds up nobody.
    if (refusal->kind == Kind::TryAgain && entry.isInternal)
        return false;

    Node *named = heed(*refusal, from);
    if (!entry.isRetried)
        entry.since = m_context.now();
    const bool wasAsked = entry.isAsked;
    entry.isAsked = refusal->kind == Kind::Ask && named;
    // Only a command whose keys had to be guessed can be in the wrong lane.
    if (refusal->isRedirect())
        entry.slot = refusal->slot;

    Detour &detour = detourOf(entry.slot);
    detour.hold.refused(request);
    detour.lastRefusal = from.toString() + u": "_s + errorOf(reply).message;
    detour.awaitsMigration = refusal->kind == Kind::TryAgain;
    if (entry.isAsked)
        detour.askTarget = named;
    else
        m_lanes[entry.slot].isUnproven = 1;
    // An ASK must not grow old: a node that imports the slot again later would take it.
    const bool canGoAtOnce = named && (detour.fruitlessRounds < 3 || (entry.isAsked && !wasAsked));
    detour.notBefore.setRemainingTime(canGoAtOnce ? 0ms
                                                  : backoff(detour.fruitlessRounds, 10ms, 300ms));
    return true;
}

Node *Router::heed(const Refusal &refusal, const Address &from)
{
    using Kind = Refusal::Kind;
    if (refusal.kind == Kind::ReadOnly)
        Q_EMIT refusedAsReadOnly();
    if (refusal.kind != Kind::Ask && refusal.kind != Kind::TryAgain)
        Q_EMIT m_topology.doubted();
    if (!refusal.isRedirect() || !m_topology.isCluster())
        return nullptr;

    ++m_topology.node(from).redirects;
    const std::optional<Address> address =
        m_context.settings.reachable(refusal.host, refusal.port, from);
    if (!address) {
        Q_EMIT m_topology.doubted();
        return nullptr;
    }
    Node &named = m_topology.node(*address);
    named.want();
    if (refusal.kind == Kind::Moved)
        m_topology.setOwner(refusal.slot, named);
    return &named;
}

void Router::lost(const Request &request, bool isFinal, const Error &error)
{
    --m_lanes[request.entry.slot].inFlight;
    Detour &detour = detourOf(request.entry.slot);
    pumpIn(0ms);
    if (isFinal) {
        detour.hold.ran(request);
        request.entry.completion().fail(error);
        return;
    }
    Request again = request;
    again.entry.isAsked = false;
    detour.hold.refused(again);
    detour.lastRefusal = error.message;
}

} // namespace kv::redis
