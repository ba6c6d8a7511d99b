#pragma once

#include "LiveMarket.h"
#include "Reloader.h"

#include <QtCore/QAbstractTableModel>

#include <map>

namespace market::gui {

/// All the listings as rows, of which it loads only the pages that a view has lately asked for.
class ListingsModel : public QAbstractTableModel
{
    Q_OBJECT

public:
    enum Column : quint8 { Item, Seller, Price, ColumnCount };

    ListingsModel(LiveMarket &live, QObject *parent);

    [[nodiscard]] int rowCount(const QModelIndex &parent) const override;
    [[nodiscard]] int columnCount(const QModelIndex &parent) const override;
    [[nodiscard]] QVariant data(const QModelIndex &index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation,
                                      int role) const override;

    /// Empty until its page has come.
    [[nodiscard]] std::optional<Listing> listingAt(int row) const;
    /// -1 unless that item of that seller is on a loaded page.
    [[nodiscard]] int rowOf(const Listing &listing) const;

Q_SIGNALS:
    void aboutToReload();
    void reloaded();

private:
    kv::Pending<void> load();
    void resize(int rows);

    LiveMarket &m_live;
    int m_rows = 0;
    std::map<int, QList<Listing>> m_pages;
    mutable QList<int> m_wantedPages{0}; ///< The latest last.
    mutable Reloader m_reloader{[this] { return load(); }};
};

} // namespace market::gui
