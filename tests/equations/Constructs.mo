package Constructs "Many kinds of equation in few models, because each FMU takes long to build"
  type Mode = enumeration(soft, hard, auto);

  record Curve
    Real gain;
    Real offsets[2];
  end Curve;

  function search "A table, searched from its start"
    input Real x "Where to \"look\"";
    input Real xs[:], ys[size(xs, 1)];
    output Real y;
  protected
    Integer k = 2;
  algorithm
    while k < size(xs, 1) and xs[k] < x loop
      k := k + 1;
    end while;
    y := ys[k - 1] + (x - xs[k - 1])*(ys[k] - ys[k - 1])/(xs[k] - xs[k - 1]);
  end search;

  function bisect "The same table, searched by halves"
    input Real x, xs[:], ys[size(xs, 1)];
    output Real y;
  protected
    Integer low = 1, high = size(xs, 1), middle;
  algorithm
    while high - low > 1 loop
      middle := div(low + high, 2);
      if x > xs[middle] then low := middle; else high := middle; end if;
    end while;
    y := ys[low] + (x - xs[low])*(ys[high] - ys[low])/(xs[high] - xs[low]);
  end bisect;

  function grid "A table of two dimensions, with even steps"
    input Real a, b, table[:, :];
    output Real y;
  protected
    Integer i = min(max(integer(a) + 2, 1), size(table, 1)), j = 1;
  algorithm
    for k in 2:size(table, 2) loop
      if b > 0.3*k - 1 then j := j + 1; end if;
    end for;
    y := table[i, j] + sum(table[:, j]) + table[end, 1];
  end grid;

  function early "Leaves its loop, and itself, early"
    input Real x, w[:];
    input Real shift = 0.5;
    output Real y[size(w, 1)];
  protected
    constant Real table[2, 2] = [1, 2; 3, 4];
  algorithm
    assert(x < 50, "early got " + String(x));
    assert(x < 0.9, "early only warns", AssertionLevel.warning);
    y := w*x .+ table[1, 2]*shift;
    for i in size(w, 1):-1:1 loop
      if x > 0.2*i then
        y[i] := 0;
        break;
      end if;
    end for;
    if x < -0.4 then return; end if;
    y[1:2] := table*{y[2], sum(w[k]^2 for k in 1:2)};
  end early;

  function pair
    input Real x;
    input Curve curve;
    output Real p, q;
  protected
    Curve own;
  algorithm
    own := curve;
    own.offsets[1] := x;
    p := own.gain*x + max(own.offsets);
    q := if x > 0.25 and x < 9 then log(x) else ceil(3*x) + rem(x, 0.3);
  end pair;

  function wave "A table of constants"
    input Real x;
    output Real y;
  protected
    constant Real xs[5] = linspace(-1, 1, 5);
    constant Real ys[5] = sin(3*xs);
  algorithm
    y := search(x, xs, ys);
  end wave;

  model Smooth "All of it translates"
    input Real u;
    input Boolean engaged;
    input Integer gear(min = 1, max = 3, start = 1);
    parameter Mode mode = Mode.hard;
    parameter Boolean damped = true;
    parameter Integer n(min = 1, max = 4) = 2;
    parameter Real w[3] = {1, 2, 3}, start = 0.3, root = 1/3;
    parameter Real m[3, 3] = {{2, 1, 0.5}, {1, 3, 1}, {0.3, 1, 4}};
    parameter Real xs[6] = {-1, -0.4, -0.1, 0.2, 0.5, 1}, ys[6] = {-9, -5, -2, 3, 4, 8};
    parameter Curve curve(gain = 2, offsets = {1, 0.2});
    output Real x(start = 0.1, fixed = true, min = -0.5), pulse, tables, elementary, choices;
    Real v(start = 0, fixed = true), y[3], a[3], z[3], p, q, s1, s2, opposite, same, 'odd name', twice = 2*w[1];
    Boolean high, low, idle;
    Integer j, minusJ;
    Real fine = wave(x);
  equation
    der(x) = v;
    der(v) = u - x - (if damped then v else 0) + sum(y) + a[1] + z[1] + s2 + (if high then 1 else 0);
    y = early(x, w);
    (p, q) = pair(v, curve);
    m*a = {x, v, u};
    [x, 1, v; 2, x*v, 1; sin(x), 3, 5 + v]*z = {1, v, 2};
    opposite = -v;
    same = v;
    high = x > 0.2 and not v < 0;
    low = not high;
    idle = v > 0.77;
    j = if engaged then gear else 2;
    minusJ = -j;
    'odd name' = if mode == Mode.hard then x^n elseif mode == Mode.soft then w[j] else x^root;
    pulse = if time >= start and time < start + 0.002 then 500 else 0;
    tables = search(x, xs, ys) + bisect(v, xs, ys) + grid(x, v, m);
    elementary = exp(-x) + log(2 + x^2) + log10(3 + v^2) + sqrt(1 + v^2) + sin(x)*cos(v) + tan(tanh(x)) + atan(v)
      + atan2(x, v) + asin(sin(x)/2) + acos(cos(v)/2) + sinh(x) - cosh(v) + 2^x + (1 + x^2)^(-1.4) - (2 + v^2)^(-2);
    choices = smooth(1, if v > 0.5 then v^2 else 0.25) + noEvent(floor(x)) + noEvent(mod(v, 0.7)) + abs(x) + sign(v)
      + semiLinear(x, 2, 3) + homotopy(max({x, v, u}), 0) + min(x, u) + noEvent(if x > 0 then sqrt(x) else 0);
    assert(x < 5, "x only warns", AssertionLevel.warning);
    assert(v < 6, "v is \"" + String(v, significantDigits = 3) + "\" in gear " + String(gear));
  algorithm
    s1 := x;
    if v > 0.1 then s1 := s1 + 1; end if;
    s2 := 2*s1;
    for i in 1:2 loop
      s2 := s2 + (if x > 0.3*i then w[i] else 0);
    end for;
  end Smooth;

  model Jumps "Stays on its binary"
    input Real u;
    parameter Real lag = 0.1;
    output Real late = delay(2*u, lag), h(start = 1, fixed = true), steps = floor(3*h);
    Real v(start = 0, fixed = true), loop_(start = 1);
    Boolean idle = v > 7;
  equation
    der(h) = v;
    der(v) = -9.81 + loop_ + (if time >= 1.004 and time < 1.006 or sin(h) > 0.9 then 500 else 0)
      + noEvent(if v > 3 then 1 else 0);
    loop_ + exp(loop_) = h;
    when h < 0 then reinit(v, -0.9*pre(v)); end when;
  end Jumps;
end Constructs;
