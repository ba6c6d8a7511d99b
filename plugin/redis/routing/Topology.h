#pragma once

#include "link/Node.h"

#include <KvBridge/Keys.h>

#include <map>

namespace kv::redis {

/// The servers, and which of them serves each slot. Outside a cluster there is one slot, 0.
class Topology : public QObject
{
    Q_OBJECT

public:
    enum class Mode : quint8 { Unknown, Single, Cluster };
    struct Range
    {
        quint16 first;
        quint16 last;
        Address primary;
    };

    explicit Topology(Context &context);

    /// Before any node is made.
    void setTraffic(RoutedTraffic &traffic) { m_traffic = &traffic; }
    void setVetting(Node::Vetting vetting) { m_vetting = std::move(vetting); }

    [[nodiscard]] Mode mode() const { return m_mode; }
    [[nodiscard]] bool isCluster() const { return m_mode == Mode::Cluster; }
    [[nodiscard]] quint16 slotOf(QByteArrayView key) const
    {
        return m_mode == Mode::Single ? 0 : hashSlot(key);
    }
    /// Null if nobody is known to serve the slot. Only once the mode is known.
    [[nodiscard]] Node *owner(quint16 slot) const { return m_byNumber[m_owners[slot]]; }
    /// The nodes that serve any slot.
    [[nodiscard]] const QList<Node *> &primaries() const { return m_primaries; }
    [[nodiscard]] QList<Node *> wantedNodes() const;

    /// A Node lives as long as the backend.
    Node &node(const Address &address);

    void setSingle(const Address &address);
    void setCluster(const QList<Range> &ranges);
    void setOwner(quint16 slot, Node &owner);

    /// Why no server is known yet, or why its address is in doubt. `isHopeless` as for a Node.
    void setProblem(const Status &problem, bool isHopeless);
    /// That, or else why a primary is out of reach.
    [[nodiscard]] Status problem() const;
    [[nodiscard]] bool isHopeless() const { return m_isHopeless; }

    void close();

Q_SIGNALS:
    /// Comes for each slot that had another owner, before changed().
    void slotMoved(quint16 slot);
    void ownersChanged();
    /// Of the owners, of a node's link, or of problem().
    void changed();
    /// The map may be out of date.
    void doubted();
    void pushed(const kv::Reply &push);

private:
    quint16 numberOf(const Address &address);
    bool assign(quint16 slot, quint16 number);
    void announceOwners();
    void onNodeChanged(Node &node);
    void releaseUnused();

    Context &m_context;
    RoutedTraffic *m_traffic = nullptr;
    Node::Vetting m_vetting;
    Mode m_mode = Mode::Unknown;
    std::map<Address, quint16> m_numbers;
    std::vector<Node *> m_byNumber{nullptr};
    std::vector<int> m_slotCounts{0};
    std::vector<quint16> m_owners;
    QList<Node *> m_primaries;
    Status m_problem;
    bool m_isHopeless = false;
};

} // namespace kv::redis
