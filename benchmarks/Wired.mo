package Wired "Models that the benchmark of systems connects, and the same as single models"
  block Controller "Samples the body's velocity, and commands a current against it"
    parameter Real gain(unit="A.s/m") = 35;
    parameter Real period(unit="s") = 0.005;
    input Real velocity(unit="m/s");
    output Real current(unit="A", start=0, fixed=true);
  equation
    when sample(0, period) then
      current = -gain*velocity;
    end when;
  end Controller;

  block Motor "A linear motor whose force lags behind its limited current"
    parameter Real lag(unit="s") = 0.015;
    parameter Real limit(unit="A") = 12;
    parameter Real forcePerCurrent(unit="kN/A") = 0.09;
    input Real current(unit="A");
    input Real extra(unit="A") "A further current, as from an agent";
    output Real force(unit="kN", start=0, fixed=true);
  equation
    lag*der(force) + force = forcePerCurrent*min(limit, max(-limit, current + extra));
  end Motor;

  block Stage "One link of a chain"
    parameter Real lag(unit="s") = 0.05;
    input Real u(start=1);
    output Real y(start=0, fixed=true);
  equation
    lag*der(y) + y = u;
  end Stage;

  block Hills "A road, so that masters which take no table get the same one"
    output Real height(unit="m") = 0.02*sin(9*time) + 0.004*sin(55*time);
  end Hills;

  model Loop "The controller, the motor and the car as one model"
    input Real road(unit="m");
    input Real extra(unit="A");
    Controller controller;
    Motor motor;
    Suspension.FMUs.QuarterCar car;
  equation
    controller.velocity = car.bodyVelocity;
    motor.current = controller.current;
    motor.extra = extra;
    car.force = 1000*motor.force;
    car.road = road;
    car.roadVelocity = 0;
    car.springForce = 0;
  end Loop;
end Wired;
