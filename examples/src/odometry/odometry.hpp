#pragma once

inline int millimetres(int ticks) {return ticks * 314 / 100;}
