package Cases "Small models with known answers"
  model Events "A bouncing ball, a sampler, and signals that are not real"
    parameter Real restitution = 0.8;
    parameter Integer increment = 1;
    parameter Integer lastBounce = 1000;
    input Boolean pressed;
    input Integer level;
    output Real height(start=1, fixed=true);
    output Integer bounces(start=0, fixed=true);
    output Integer ticks(start=0, fixed=true);
    output Integer presses(start=0, fixed=true);
    output Real area(start=0, fixed=true);
    output Boolean rising = velocity > 0;
    Real velocity(start=0, fixed=true);
  equation
    der(height) = velocity;
    der(velocity) = -9.81;
    der(area) = level;
    when height < 0 then
      reinit(velocity, -restitution*pre(velocity));
      bounces = pre(bounces) + 1;
    end when;
    when sample(0.3, 0.3) then
      ticks = pre(ticks) + increment;
    end when;
    when bounces >= lastBounce then
      terminate("Enough");
    end when;
    when pressed then
      presses = pre(presses) + 1;
    end when;
  end Events;

  model Hard "Stiffness, time dependence, and ways to fail"
    parameter Real rate = 1;
    parameter Real limit = 1e9;
    input Real u(unit="m/s");
    input Real target(start=1);
    output Real tracker(start=1, fixed=true) "Follows cos(time) at any rate";
    output Real wave(start=0, fixed=true) "Depends on time alone";
    output Real x(start=0, fixed=true);
    output Real late = delay(tracker, 0.5);
    output Real root(start=1) "Has no solution for a target under 0.5";
  equation
    der(tracker) = -rate*(tracker^3 - cos(time)^3) - rate*(tracker - cos(time)) - sin(time);
    der(wave) = 200*cos(200*time);
    der(x) = u;
    root^2 + 0.5*cos(root) = target;
    assert(x < limit, "x went past its limit");
  end Hard;

  model Switches "A short blow in time, a narrow gate in space, and dry friction"
    parameter Real start = 2.3017, length = 4e-4, friction = 0;
    output Real blown(start=0, fixed=true), gated(start=0, fixed=true), peaked(start=0, fixed=true);
    output Real x(start=0.21, fixed=true), v(start=0, fixed=true);
    Real s(start=0, fixed=true);
  equation
    der(blown) = if time >= start and time < start + length then 1/length else 0;
    der(s) = 2;
    der(gated) = if abs(s - 3.1234) < 2e-4 then 5000 else 0;
    der(peaked) = if sin(3*time) > 0.999999 then 1 else 0;
    der(x) = v;
    der(v) = -64*x - friction*(if v > 0 then 1 else -1);
  end Switches;

  model Delays "A loop with dead time, an input given back late, and a blow that only the binary can run"
    input Real u;
    output Real echo = delay(u, 0.08);
    output Real z(start=1, fixed=true);
    output Real blown(start=0, fixed=true);
  equation
    der(z) = -60*delay(z, 0.02);
    der(blown) = if time >= 0.3017 and time < 0.3019 then 5000 else 0;
  end Delays;

  model Coil "A spring with no valve or pressure, and a helper spring that engages with an event"
    parameter Real stiffness = 24000;
    parameter Real helper = 0;
    input Real compression(unit="m");
    input Real compressionVelocity(unit="m/s");
    output Real force(unit="N");
  equation
    force = 3000 + stiffness*compression + (if compression > 0.005 then helper*(compression - 0.005) else 0);
    assert(compression < 0.2, "The coils touch");
  end Coil;

  model Foreign "Connects to parts whose connectors are declared like the standard library's"
    connector Flange
      Real s(final quantity="Length", final unit="m");
      flow Real f(final quantity="Force", final unit="N");
    end Flange;
    connector RealOutput = output Real;
    model Wall
      Flange flange;
      RealOutput y = 240;
    equation
      flange.s = 0;
    end Wall;
    Wall wall;
    Suspension.Components.Spring spring;
    Suspension.Components.Actuator actuator;
  equation
    connect(wall.flange, spring.flange_a);
    connect(wall.flange, actuator.flange_a);
    connect(spring.flange_b, actuator.flange_b);
    connect(wall.y, actuator.force);
  end Foreign;
end Cases;
