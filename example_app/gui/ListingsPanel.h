#pragma once

#include "ListingsModel.h"

#include <QtWidgets/QGroupBox>
#include <QtWidgets/QPushButton>
#include <QtWidgets/QTableView>

namespace market::gui {

/// The listings, with buying and cancelling for the current user.
class ListingsPanel : public QGroupBox
{
    Q_OBJECT

public:
    explicit ListingsPanel(LiveMarket &live);

    void setUser(const QByteArray &id);

private:
    void followSelection();
    void updateButtons();
    void buy();
    void cancel();

    LiveMarket &m_live;
    ListingsModel *m_model;
    QTableView *m_table = new QTableView;
    QPushButton *m_buy = new QPushButton(tr("&Buy"));
    QPushButton *m_cancel = new QPushButton(tr("&Cancel listing"));
    QByteArray m_user;
    /// As it was when it was chosen: rows shift, and a price may change under the pointer.
    std::optional<Listing> m_chosen;
    bool m_isReloading = false;
};

} // namespace market::gui
