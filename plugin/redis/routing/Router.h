#pragma once

#include "Hold.h"
#include "Topology.h"
#include "protocol/Replies.h"

#include <QtCore/QDeadlineTimer>

namespace kv::redis {

/// Takes each request to the node that serves its slot, through redirects and outages, in order.
///
/// A slot's requests are in flight on one connection at a time. While all is well they go straight
/// into its pipeline; otherwise they wait in the slot's Hold.
class Router final : public QObject, private RoutedTraffic
{
    Q_OBJECT

public:
    Router(Context &context, Topology &topology);

    /// Only once the mode is known, and for an entry that `isRouted`. `words` is an Argv or encoded
    /// bytes.
    template<class Words>
    void send(const Entry &entry, const Words &words)
    {
        Lane &lane = m_lanes[entry.slot];
        if (Node *node = m_topology.owner(entry.slot); lane.isOpen() && node && node->link())
            dispatch(lane, *node, entry, words);
        else
            waitingRoomOf(entry.slot).push(entry, words);
    }
    /// A command of the plugin's own, whose words from `firstKey` to `lastKey` are its keys. An
    /// error reply is a Reply, TRYAGAIN included.
    Pending<Reply> ask(Entry entry, const Argv &argv);

    /// The connection that a request of the slot would go straight to; else null.
    [[nodiscard]] Connection *openLink(quint16 slot) const
    {
        const Node *node = m_topology.owner(slot);
        return m_lanes[slot].isOpen() && node ? node->link() : nullptr;
    }
    [[nodiscard]] bool isIdle(quint16 slot) const
    {
        return openLink(slot) && m_lanes[slot].inFlight == 0;
    }
    /// While a request is being completed: the serial of the connection that answered it.
    [[nodiscard]] quint64 answeredBy() const { return m_answeredBy; }
    /// Whether requests are about to be sent again, as opposed to waiting for a node that is down.
    [[nodiscard]] bool isRegrouping() const;
    [[nodiscard]] qint64 heldFor(const Node &node) const;

    /// Learns from a refusal. Gives the node that a redirect names, if it can be dialled.
    Node *heed(const Refusal &refusal, const Address &from);

    /// After the connections have been closed.
    void close(const Error &error);

Q_SIGNALS:
    void pumped();
    void refusedAsReadOnly();

private:
    struct Lane
    {
        [[nodiscard]] bool isOpen() const { return !isHeld && !isUnproven; }

        quint32 inFlight : 30 = 0;
        quint32 isHeld : 1 = 0;
        /// Its owner may not know yet that it is. Were that to change in mid-pipeline, later
        /// commands would overtake refused ones, so one goes ahead alone.
        quint32 isUnproven : 1 = 0;
    };
    struct Detour
    {
        Hold hold;
        Node *askTarget = nullptr;
        const Node *probed = nullptr; ///< Where one request has gone ahead alone.
        bool awaitsMigration = false;
        int fruitlessRounds = 0;
        QDeadlineTimer notBefore{0};
        std::optional<Tick> progress;
        QString lastRefusal;
    };
    using Failures = std::vector<std::pair<Completion, Status>>;

    template<class Words>
    void dispatch(Lane &lane, Node &node, const Entry &entry, const Words &words)
    {
        ++lane.inFlight;
        ++node.commands;
        node.link()->push(entry, words);
    }

    void expect(const Entry &entry) override;
    void answered(Connection &connection, const Request &request, Reply &reply) override;
    void lost(const Request &request, bool isFinal, const Error &error) override;
    void answeredUnusually(Connection &connection, const Request &request, Reply &reply);
    bool takeBack(const Address &from, Request request, const Reply &reply);
    [[nodiscard]] Result<Reply> resultFor(const Request &request, Reply &&reply) const;

    Detour &detourOf(quint16 slot);
    RequestQueue &waitingRoomOf(quint16 slot) { return detourOf(slot).hold.waiting(); }
    void pumpIn(std::chrono::milliseconds delay);
    void pump();
    bool pump(quint16 slot, Detour &detour, Failures &failures);
    void expire(Detour &detour, const Node *target, quint16 slot, Failures &failures);
    static void forgetAsks(Detour &detour);
    bool resend(quint16 slot, Detour &detour, Node &target);

    Context &m_context;
    Topology &m_topology;
    std::vector<Lane> m_lanes;
    std::map<quint16, Detour> m_detours;
    QTimer m_pumpTimer{this};
    QDeadlineTimer m_pumpDue;
    quint64 m_answeredBy = 0;
    Status m_closed;
};

} // namespace kv::redis
